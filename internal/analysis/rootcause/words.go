package rootcause

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// quotedRunes is the most of a message that a claim repeats.
	quotedRunes = 200
	// spanIDDigits is the length of a span's id. A trace's is longer.
	spanIDDigits = 16
)

func percent(t tally) string {
	if share := 100 * t.share(); share > 0 && share < 0.1 {
		return "under 0.1%"
	}
	return number(100*t.share()) + "%"
}

func number(value float64) string {
	if value >= 9.95 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0")
}

// span writes nanoseconds.
func span(duration float64) string {
	if duration >= float64(time.Second) {
		return number(duration/float64(time.Second)) + " s"
	}
	return number(duration/float64(time.Millisecond)) + " ms"
}

// saying appends a message to a claim. It leaves out the times and ids that a plain log line starts
// with.
func saying(message string) string {
	message, _, _ = strings.Cut(strings.TrimSpace(message), "\n")
	words := strings.Fields(message)
	for i := min(len(words)-1, headWords) - 1; i >= 0; i-- {
		isID := len(words[i]) >= spanIDDigits && strings.Trim(words[i], "0123456789abcdef") == ""
		if isID && i > 0 && strings.HasSuffix(strings.ToLower(words[i-1]), "id:") {
			words = words[i+1:]
			break
		}
	}
	if len(words) == 0 {
		return ""
	}
	runes := []rune(strings.Join(words, " "))
	if len(runes) > quotedRunes {
		runes = append(runes[:quotedRunes], '…')
	}
	return ": “" + string(runes) + "”"
}

func levelNoun(level string) string {
	if level == "warn" {
		return "warning"
	}
	return "error"
}

// some lists the first few names.
func some(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Sentence makes a sentence of a claim or a remark. It capitalises only words of our own, not a
// pod's name.
func Sentence(claim string) string {
	first, _, _ := strings.Cut(claim, " ")
	if slices.Contains([]string{"it", "its", "the", "no", "too"}, first) {
		claim = strings.ToUpper(claim[:1]) + claim[1:]
	}
	if strings.HasSuffix(claim, "”") {
		return claim
	}
	return claim + "."
}

// Summary says in a sentence or two what is wrong, where and since when.
func (s Suspect) Summary() string {
	var where []string
	for _, place := range [][2]string{
		{"at", s.Focus.Operation}, {"in pod", s.Focus.Pod}, {"on version", s.Focus.Version},
		{"on host", s.Focus.Host}, {"under node", s.Focus.Node},
	} {
		if place[1] != "" {
			where = append(where, place[0]+" "+place[1])
		}
	}
	summary := strings.TrimSpace(s.headline() + " " + strings.Join(where, " "))
	summary += " since " + s.Onset.Format(time.TimeOnly)
	if s.Earlier {
		summary += " or earlier"
	}
	if !s.Ongoing {
		summary += ", but no longer"
		if s.Ended.After(s.Onset) {
			summary += " after " + s.Ended.Format(time.TimeOnly)
		}
	}
	summary += "."
	for _, f := range s.Findings[1:] {
		if !f.felt() {
			summary += " " + Sentence(f.Claim)
		}
	}
	return summary
}

func (s Suspect) headline() string {
	switch f := s.Findings[0]; f.Kind {
	case OwnErrors:
		return "Failures start in " + s.Service
	case Unanswered, Silence:
		return s.Service + " has not answered"
	case Stopped:
		return "Nothing has been heard of " + s.Service
	case DependencyErrors:
		return "Calls from " + s.Service + " to " + f.focus.Dependency + " fail"
	case SelfTime:
		return s.Service + " is slow in its own work"
	case DependencyTime:
		return "Calls from " + s.Service + " to " + f.focus.Dependency + " are slow"
	case LinkTime:
		return "Time is lost on the way to or from " + s.Service
	case MissingStep:
		return "Requests skip a usual step in " + s.Service
	case NewLines:
		return s.Service + " logs new trouble"
	case ErrorRate:
		return "More requests fail in " + s.Service
	case Latency:
		return s.Service + " is slower"
	default:
		return s.Service + " is strained (" + f.Claim + ")"
	}
}

func (r reading) words() string {
	share := func(value float64) string { return percent(tally{1, value}) }
	against := func(usual string) string {
		if !r.compared {
			return ""
		}
		return ", against " + usual + " usually"
	}
	who := cmp.Or(r.Pod, r.Host, "it")
	shares := func(format string, names ...any) string {
		return fmt.Sprintf(format, append(names, share(r.peak))...) + against(share(r.usual))
	}
	switch r.Resource {
	case CPU:
		return fmt.Sprintf("%s uses %.2f cores%s", who, r.peak, against(fmt.Sprintf("%.2f", r.usual)))
	case Memory:
		usual := fmt.Sprintf("%.0f", r.usual/mebibyte)
		return fmt.Sprintf("%s uses %.0f MiB of memory%s", who, r.peak/mebibyte, against(usual))
	case Throttling:
		return shares("the CPU limit throttles %s %s of the time", who)
	case MemoryLimit:
		return shares("%s uses %s of its memory limit", who)
	case Restarts:
		return who + " restarted"
	case Down:
		return "Prometheus can no longer scrape " + who
	case HostSteal:
		return shares("the hypervisor withholds CPU from the host %s %s of the time", who)
	case HostMemory:
		return shares("the host %s uses %s of its memory", who)
	case NodeCPU:
		return shares("the node %s, which runs the VM %s, uses %s of its CPU", r.Node, r.VM)
	case VMCPU:
		return shares("the VM %s uses %s of its CPU", r.VM)
	case PodDown:
		return "the pod " + who + " " + r.State
	case VMDown:
		return "the VM " + r.VM + " " + r.State
	}
	return shares("the host %s uses %s of its CPU", who)
}
