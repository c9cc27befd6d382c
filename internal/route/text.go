package route

import (
	"strconv"
	"strings"
)

// Printable escapes whatever in text is not printable, as Go source would. Tenants, routers and webhooks write some of
// the text in a log line, an Event or a condition, and must not be able to forge a line or steer a terminal.
func Printable(text string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if strconv.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}
