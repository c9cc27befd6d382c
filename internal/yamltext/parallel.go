package yamltext

import (
	"bytes"
	"encoding/json"
	"runtime"
	"sync"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Parsing YAML is most of the work on a large input, so texts are converted on
// every processor, a batch at a time. Only small ones are parsed so, which bounds the memory.
const batchSize, maxParallelBytes = 1024, 64 << 10

// convertPlain returns the JSON of each of texts that is one JSON object, or one small,
// valid YAML document without anchors. It leaves nil for the others, which need the Reader's care.
func convertPlain(texts [][]byte) [][]byte {
	docs, workers := make([][]byte, len(texts)), runtime.GOMAXPROCS(0)
	var running sync.WaitGroup
	for first := 0; first < workers && first < len(texts); first++ {
		running.Add(1)
		go func(first int) {
			defer running.Done()
			for i := first; i < len(texts); i += workers {
				docs[i] = plainToJSON(texts[i])
			}
		}(first)
	}
	running.Wait()
	return docs
}

func plainToJSON(text []byte) []byte {
	if object, isJSON := startsLikeJSON(text); isJSON {
		// Most of what kubectl prints is indentation, which each later decoding would scan again.
		var compact bytes.Buffer
		if json.Compact(&compact, object) == nil {
			return compact.Bytes()
		}
	}
	if len(text) > maxParallelBytes || bytes.Contains(text, []byte("&")) {
		return nil
	}
	if object, _ := cutJSON(text); object != nil || checkWhole(text) != nil {
		return nil
	}
	doc, _ := yaml.YAMLToJSON(text) // the Reader reports the error
	return doc
}

// parts splits a text at its --- lines.
type parts struct {
	reader *utilyaml.YAMLReader
	// convert is set if next is to convert what it can.
	convert bool
	current batch
	// ahead delivers the batch that is being converted while the caller works on the current one.
	ahead chan batch
}

// batch holds some parts, and the JSON of those that were converted. err says why no more follow.
type batch struct {
	texts, docs [][]byte
	err         error
}

func (p *parts) read() (b batch) {
	for b.err == nil && len(b.texts) < batchSize {
		var text []byte
		if text, b.err = p.reader.Read(); b.err == nil {
			b.texts = append(b.texts, text)
		}
	}
	if b.docs = make([][]byte, len(b.texts)); p.convert {
		b.docs = convertPlain(b.texts)
	}
	return b
}

// next returns a part, and its JSON if that is known already. It ends with io.EOF.
func (p *parts) next() (text, doc []byte, err error) {
	b := &p.current
	for len(b.texts) == 0 {
		switch {
		case b.err != nil:
			return nil, nil, b.err
		case p.ahead == nil:
			// With room for one batch, the goroutine ends even if the caller stops early.
			*b, p.ahead = p.read(), make(chan batch, 1)
		default:
			*b = <-p.ahead
		}
		if b.err == nil {
			go func() { p.ahead <- p.read() }()
		}
	}
	text, doc = b.texts[0], b.docs[0]
	b.texts, b.docs = b.texts[1:], b.docs[1:]
	return text, doc, nil
}
