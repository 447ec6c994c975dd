package mask

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// A reply has few names and repeats them. Past this many, each is judged anew.
const mostNamesKept = 1024

// names are those of the fields of one reply.
type names struct {
	judged map[string]*judgedName
	// shown has what is shown for each name that was masked, and uses counts the names behind each
	// such text.
	shown map[string]string
	uses  map[string]int
}

type judgedName struct {
	shown, qualifier string
	kind             kind
	// isSpelled says that one of the organisation's patterns may match the name together with a
	// value.
	isSpelled bool
	// plain is the last of its values in which nothing was hidden, when it was tied so. Most labels
	// have one value in series after series.
	plain     string
	plainTie  form
	isPlainID bool
}

// isReserved holds for the names that a backend gives, and without which its answer cannot be read.
func isReserved(name string) bool {
	return name == "__name__" || name == "le" || name == "__bucket" || name == "__error__"
}

type askedKey struct{}

// AskingFor returns a context in which the given names are not masked. It is for a caller that
// groups by them, looks them up in the answer, and does not show them.
func AskingFor(ctx context.Context, names []string) context.Context {
	return context.WithValue(ctx, askedKey{}, names)
}

func (p *Pass) wasAskedFor(name string) bool {
	asked, _ := p.ctx.Value(askedKey{}).([]string)
	bare := func(name string) string { return strings.ReplaceAll(name, `"`, "") } // Tempo may drop the quotes
	return slices.ContainsFunc(asked, func(one string) bool { return bare(one) == bare(name) })
}

func (p *Pass) judgeName(name string) *judgedName {
	if p.Stopped() {
		return &judgedName{shown: Mark}
	}
	judged, known := p.names.judged[name]
	if known {
		return judged
	}
	judged = &judgedName{shown: name, isSpelled: p.isSpelled(name)}
	judged.kind, judged.qualifier = kindOf(strings.TrimRight(name, `")]`))
	if !isReserved(name) {
		if masked := p.maskName(name); masked == name || !p.wasAskedFor(name) {
			judged.shown = p.names.apart(name, masked)
		}
	}
	if p.names.judged == nil {
		p.names.judged = map[string]*judgedName{}
	}
	if len(p.names.judged) < mostNamesKept {
		p.names.judged[name] = judged
	}
	return judged
}

// apart numbers the names that masking has made alike, from the second on: [masked], [masked]#2.
func (n *names) apart(name, masked string) string {
	if masked == name && !strings.Contains(name, Mark) {
		return name
	}
	if shown, known := n.shown[name]; known {
		return shown
	}
	if n.shown == nil {
		n.shown, n.uses = map[string]string{}, map[string]int{}
	}
	shown := masked
	for n.uses[shown] > 0 {
		n.uses[masked]++
		shown = masked + "#" + strconv.Itoa(n.uses[masked])
	}
	n.shown[name], n.uses[shown] = shown, 1
	return shown
}

// Name masks the name of a field. Within a pass, different names stay different.
func (p *Pass) Name(name string) string { return p.judgeName(name).shown }

// Names masks a list of names in place, and returns it sorted.
func (p *Pass) Names(list []string) []string {
	slices.Sort(list)
	for i, name := range list {
		list[i] = p.Name(name)
	}
	slices.Sort(list)
	return slices.Compact(list)
}
