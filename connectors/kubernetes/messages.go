package kubernetes

import (
	"regexp"
	"strings"

	"example.com/spanglass/internal/mask"
)

var (
	// quoting is how the kubelet and the runtimes begin to repeat a variable, or the command of a container,
	// a hook or a probe. They go on to repeat it in other ways, and add what it printed.
	quoting = regexp.MustCompile(`(?i)(\b(?:command|exec|executable file|cmd|args|hook|environment variable)\b[\w :=(]{0,20}?)\\*["'\[` + "`]")
	// ownWords are all that is kept of the rest.
	ownWords = regexp.MustCompile(`not found in \$PATH|no such file or directory|permission denied|exec format error|is a directory|` +
		`exited with \d{1,3}\b|timed out after \d+[a-z]{1,2}\b`)
	urlQuery = regexp.MustCompile(`(https?://[^\s"?]+\?)[^\s"]+`)
)

// message is a text of the cluster's own, without what it quotes of a manifest.
func (t texts) message(text string) string {
	if at := quoting.FindStringSubmatchIndex(text); at != nil {
		text = strings.TrimSpace(text[:at[3]] + mask.Mark + " " + ownWords.FindString(text[at[1]:]))
	}
	return t.of(urlQuery.ReplaceAllString(text, "${1}"+mask.Mark))
}
