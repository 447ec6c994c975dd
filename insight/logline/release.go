package logline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/logdata"
)

// Act is what a line says was done with a version.
type Act int

// The acts, the least telling first. A start may be a restart.
const (
	Started Act = iota + 1
	Deployed
	RolledBack
)

// Release is a line's word that a version was started or deployed.
type Release struct {
	Act     Act
	Version string
	// Previous and Env are empty unless the line names them, and Service unless it names another than its writer.
	Previous, Service, Env string

	// isOfDeploy is set while a line is read, if its verb is said of nothing but programs.
	isOfDeploy bool
}

// longestAnnouncement bounds the words that are read. A release is announced at the start of a message.
const longestAnnouncement = 400

// ReleaseIn reads a line that a service wrote.
//
// Lines mention the versions of clients, protocols and libraries far more often than their own. So every word from
// the start of the sentence to the version must be one that announcements use, or the service's name. Only a
// deploy may name something else, which is then what was deployed.
func ReleaseIn(e logdata.Entry, service string) (Release, bool) {
	if !hasReleaseStem(e.Line) {
		return Release{}, false
	}
	body := e.Body()
	if level := Level(e, body); level == "error" || level == "fatal" {
		return Release{}, false
	}
	own := unwrap(e, body)
	fields, messages := map[string]string{}, []string{}
	for _, field := range own.body.Fields {
		if field.Name != "_version" { // Logstash's @version is that of its format
			fields[squeezed(field.Name)] = field.Value
		}
		if conventions.Message.IsField(field.Name) || isOneOf(squeezed(field.Name), eventFields) {
			messages = append(messages, field.Value)
		}
	}
	// Text such as "Starting version=1.2" may parse as logfmt, and have no message.
	if len(messages) == 0 && own.body.Parser != "json" {
		messages = []string{joinHeader(own.text)}
	}
	for _, message := range messages {
		if found, isOfTool := saidByTool(message); isOfTool {
			return found.completed(nil, service), true
		}
	}
	if hasSetback(fields) || setback.MatchString(noneFailed.ReplaceAllString(strings.Join(messages, " "), "")) {
		return Release{}, false
	}
	var best Release
	for _, message := range messages {
		message, _, _ = strings.Cut(message[:min(len(message), longestAnnouncement)], "\n")
		if found := readSentence(loggerPrefix.ReplaceAllString(message, "$1: "), service).completed(fields, service); found.Version != "" && found.Act > best.Act {
			best = found
		}
	}
	return best, best.Act != 0
}

// hasSetback reports whether a line's fields say that what it announces did not happen.
func hasSetback(fields map[string]string) bool {
	for name := range strings.FieldsSeq(outcomeFields) {
		if setback.MatchString(fields[name]) || isOneOf(strings.ToLower(fields[name]), "error timeout false") {
			return true
		}
	}
	failure := strings.ToLower(firstOf(fields, "error err errormessage"))
	return fields["dryrun"] == "true" || (failure != "" && !isOneOf(failure, "false null nil <nil> none 0"))
}

// completed takes from a line's fields what its message leaves out.
func (r Release) completed(fields map[string]string, writer string) Release {
	if r.Act == 0 {
		return Release{}
	}
	for name := range strings.FieldsSeq(versionFields) {
		// Orders, documents and protocols have versions too, which are small numbers.
		if version := versionIn(fields[name], true); r.isOfDeploy || !isDigits(version) || strings.HasPrefix(name, "build") {
			r.Version = cmp.Or(r.Version, version)
		}
	}
	if r.isOfDeploy {
		r.Version, r.Previous = cmp.Or(r.Version, versionIn(fields["to"], false)), cmp.Or(r.Previous, versionIn(fields["from"], false))
	}
	r.isOfDeploy = false
	r.Previous = cmp.Or(r.Previous, versionIn(firstOf(fields, previousFields), true))
	r.Env = cmp.Or(r.Env, firstOf(fields, envFields))
	if r.Act == Started {
		if part := firstOf(fields, partFields); isForeign(part, writer) {
			return Release{}
		}
		return r
	}
	if r.Service = cmp.Or(r.Service, firstOf(fields, serviceFields)); isNameOf(r.Service, writer) {
		r.Service = ""
	}
	return r
}

// readSentence finds the first verb of an announcement, and reads outward from it. The version may be left empty.
func readSentence(message, service string) Release {
	words := strings.Fields(phrases.Replace(message))
	verb := slices.IndexFunc(words, func(word string) bool { return actOf(word) != 0 })
	if verb < 0 {
		return Release{}
	}
	first := verb
	for first > 0 && !endsHeader(words[first-1]) {
		first--
	}
	if slices.ContainsFunc(words[:first], func(word string) bool { return isForeign(word, service) }) {
		return Release{}
	}
	s := sentence{writer: service}
	for i, word := range words[first:] {
		if !s.take(word, first+i > verb) {
			break
		}
	}
	isNamedDeploy := len(s.strangers) == 1 && s.deploys && serviceName.MatchString(s.strangers[0]) && !isForeign(s.strangers[0], "")
	switch {
	case isNamedDeploy:
		s.Service = s.strangers[0]
	case len(s.strangers) > 0:
		return Release{}
	}
	// "Released 12.50" is an amount.
	if s.isBare && s.Act == Deployed && !s.isOfDeploy {
		return Release{}
	}
	return s.Release
}

// sentence is an announcement that is being read.
type sentence struct {
	Release
	writer string
	// last is the word before, and keyed says that it was one such as "version", after which a bare number is one.
	last  string
	keyed bool
	// deploys says that the verb is one that deploy tools use of other programs.
	deploys bool
	// from says that the next version is the previous one, and aside that the words are about something else.
	from, aside bool
	// isBare says that the version could be any number with a point.
	isBare bool
	// strangers are the words that no announcement has.
	strangers []string
}

// take reads a word, and reports whether the next may matter.
func (s *sentence) take(raw string, afterVerb bool) bool {
	word := strings.Trim(raw, punctuation)
	if key, value, isPair := strings.Cut(word, "="); isPair {
		switch key = squeezed(key); {
		case isOneOf(key, previousFields):
			s.Previous = versionIn(value, true)
		case isOneOf(key, versionFields):
			if version := versionIn(value, true); s.isOfDeploy || !isDigits(version) || strings.HasPrefix(key, "build") {
				s.Version = cmp.Or(s.Version, version)
			}
		}
		return true
	}
	lower := strings.ToLower(word)
	keyed, last := s.keyed, s.last
	s.last, s.keyed = lower, isOneOf(lower, versionWords) || (keyed && isOneOf(lower, "to is number"))
	version := versionIn(word, keyed || (s.from && s.Previous != ""))
	switch {
	case word == "":
		s.last, s.keyed = last, keyed
	case s.deploys && isOneOf(last, "to in on") && environment.MatchString(lower):
		s.Env = word
	case s.aside:
		// In "listening on port 80, version 1.2" the sentence comes back to its subject.
		s.aside = !strings.HasSuffix(raw, ",")
	case version != "" && s.from && s.Previous == "":
		s.Previous = version
	case version != "":
		if s.Version == "" {
			s.Version, s.isBare = version, !keyed && s.Previous == "" && decimal.MatchString(version)
		}
		if image, _, isImage := strings.Cut(word[strings.LastIndex(word, "/")+1:], ":"); isImage && !isNameOf(image, s.writer) {
			s.strangers = append(s.strangers, image)
		}
	case actOf(word) != 0 && (s.Version == "" || !afterVerb):
		s.Act, s.deploys = max(s.Act, actOf(word)), s.deploys || isOneOf(squeezed(word), deployVerbs+" "+rollbackVerbs)
		s.isOfDeploy = s.isOfDeploy || isOneOf(squeezed(word), deployVerbs)
	case lower == "from":
		s.from = true
	case afterVerb && isOneOf(lower, asides):
		s.aside = true
	case isOneOf(lower, fillers), s.keyed, isNameOf(word, s.writer), mainClass.MatchString(word):
	case s.Version != "" && afterVerb:
		// In "Starting v2 migration" and "Released 3.5 MB", the number belongs to the word after it.
		// In "version 41 of document 9913", it is the document's.
		if ((isForeign(word, s.writer) || isOneOf(lower, units)) && versionIn(last, false) != "") || last == "of" {
			s.Act = 0
		}
		return false
	default:
		s.strangers = append(s.strangers, word)
	}
	return true
}

func actOf(word string) Act {
	switch word = squeezed(strings.Trim(word, punctuation)); {
	case isOneOf(word, rollbackVerbs):
		return RolledBack
	case isOneOf(word, deployVerbs), isOneOf(word, releaseVerbs):
		return Deployed
	case isOneOf(word, startVerbs):
		return Started
	}
	return 0
}

// endsHeader reports whether a word is a time, a level or a logger's name, and so comes before the message.
func endsHeader(word string) bool {
	bare := strings.Trim(word, punctuation)
	if versionIn(bare, false) != "" {
		return false
	}
	return bare == "" || logdata.ParseLevel(bare) != "" || strings.ContainsAny(word, ":]|/=") || strings.Contains(bare, ".")
}

// versionIn returns a word that is a version, or the tag of an image. A number or a commit needs a word before it
// that says what it is.
func versionIn(word string, keyed bool) string {
	// Prometheus and its exporters write "(version=2.53.0, branch=HEAD)".
	word, _, _ = strings.Cut(strings.TrimPrefix(word, "(version="), ",")
	word = strings.TrimPrefix(strings.Trim(word, punctuation), "#")
	if tagged := imageTag.FindStringSubmatch(word); tagged != nil && (keyed || dotted.MatchString(tagged[1])) {
		word = tagged[1]
	}
	if !address.MatchString(word) && (dotted.MatchString(word) || (keyed && identifier.MatchString(word))) {
		return word
	}
	return ""
}

// isNameOf reports whether a word is a service's name, or one of the words that make it up.
func isNameOf(word, service string) bool {
	own := wordsOf(service)
	isGeneric := func(part string) bool { return isOneOf(part, fillers) || slices.Contains(own, part) }
	return word != "" && (squeezed(word) == squeezed(service) || !slices.ContainsFunc(wordsOf(word), func(part string) bool { return !isGeneric(part) }))
}

// isForeign reports whether some text names a thing that has versions, and is not the service.
func isForeign(text, service string) bool {
	return slices.ContainsFunc(wordsOf(text), func(word string) bool {
		return isOneOf(strings.TrimSuffix(word, "s"), foreign) && !slices.Contains(wordsOf(service), word)
	})
}

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z0-9]+`)

// wordsOf splits a name in any case style, into lower case.
func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(wordPattern.FindAllString(name, -1), " ")))
}

// squeezed spells app_version, app.version and appVersion alike.
func squeezed(name string) string { return strings.Join(wordsOf(name), "") }

func isOneOf(word, list string) bool {
	return word != "" && slices.Contains(strings.Fields(list), word)
}

func firstOf(fields map[string]string, names string) (value string) {
	for name := range strings.FieldsSeq(names) {
		value = cmp.Or(value, fields[name])
	}
	return value
}
