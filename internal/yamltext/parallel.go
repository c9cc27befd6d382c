package yamltext

import (
	"bytes"
	"runtime"
	"sync"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Parsing YAML is most of the work on a large input, so texts are converted on
// every processor, a batch at a time. Only small ones are, which bounds the memory.
const batchSize, maxParallelBytes = 1024, 64 << 10

// convertPlain returns the JSON of each of texts that is small, valid YAML
// without anchors. It leaves nil for the others, which need the Reader's care.
func convertPlain(texts [][]byte) [][]byte {
	docs, workers := make([][]byte, len(texts)), runtime.GOMAXPROCS(0)
	var running sync.WaitGroup
	for first := 0; first < workers && first < len(texts); first++ {
		running.Add(1)
		go func(first int) {
			defer running.Done()
			for i := first; i < len(texts); i += workers {
				text := texts[i]
				if len(text) > maxParallelBytes || bytes.Contains(text, []byte("&")) {
					continue
				}
				if object, _ := cutJSON(text); object == nil && checkWhole(text) == nil {
					docs[i], _ = yaml.YAMLToJSON(text) // the Reader reports the error
				}
			}
		}(first)
	}
	running.Wait()
	return docs
}

// parts splits a text at its --- lines.
type parts struct {
	reader *utilyaml.YAMLReader
	// convert is set if next is to convert what it can.
	convert     bool
	texts, docs [][]byte
	err         error
}

// next returns a part, and its JSON if that is known already. It ends with io.EOF.
func (p *parts) next() (text, doc []byte, err error) {
	if len(p.texts) == 0 {
		for p.err == nil && len(p.texts) < batchSize {
			if text, p.err = p.reader.Read(); p.err == nil {
				p.texts = append(p.texts, text)
			}
		}
		if len(p.texts) == 0 {
			return nil, nil, p.err
		}
		if p.docs = make([][]byte, len(p.texts)); p.convert {
			p.docs = convertPlain(p.texts)
		}
	}
	text, doc = p.texts[0], p.docs[0]
	p.texts, p.docs = p.texts[1:], p.docs[1:]
	return text, doc, nil
}
