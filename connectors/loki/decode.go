package loki

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/query/logql"
)

// What a call holds for each entry, field and distinct field, with the copies that tools make.
const entryBytes, fieldBytes, distinctFieldBytes = 400, 64, 256

// usualLabelBytes is the weight of a stream's labels that entryBytes covers: twice as many as Loki
// allows by default. The reply has them once, but tools read and copy them for each entry. So each
// entry is charged for the rest, which bounds the work on them as well as the copies.
const usualLabelBytes = 4 << 10

type streamsData struct {
	ResultType string     `json:"resultType"`
	Result     streamList `json:"result"`
}

// streamList decodes streams straight into masked entries. Fields repeat from line to line, so each distinct
// one is allocated and masked once.
type streamList struct {
	// charge is told of memory before it is taken, beyond that of the reply's text.
	charge  func(bytes int) error
	pass    *mask.Pass
	origins logql.Origins
	entries []logdata.Entry

	known map[string]*mask.Field // by category, name, a zero byte, and the value as it was sent
	key   []byte
	// text holds the last string that had escapes.
	text []byte
	// read has the fields of the entry that is being read.
	read [categories][]*mask.Field
	// labels are those of its stream, less what any of its lines has hidden.
	labels logdata.Fields
	// labelBytes is their weight.
	labelBytes int
}

type category byte

const (
	streamLabel category = iota
	metadata
	parsed
	categories
)

func (l *streamList) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	l.known = map[string]*mask.Field{}
	return eachElement(decoder, func() error { return l.readStream(decoder) })
}

// readStream reads the labels before the entries, in whichever order they come: each may give the other away.
func (l *streamList) readStream(decoder *jsontext.Decoder) error {
	l.read[streamLabel], l.labels, l.labelBytes = l.read[streamLabel][:0], nil, 0
	var early jsontext.Value
	hasLabels := false
	err := eachMember(decoder, func(name []byte) error {
		switch {
		case string(name) == "stream" && !hasLabels:
			err := l.readFields(decoder, streamLabel)
			hasLabels, l.labels = true, l.fields(streamLabel, l.record(l.read[streamLabel]))
			l.labelBytes = weightOf(l.labels)
			return err
		case string(name) != "values":
			return decoder.SkipValue()
		case hasLabels:
			return l.readEntries(decoder)
		}
		values, err := decoder.ReadValue()
		early = values.Clone()
		return err
	})
	if err != nil || early == nil {
		return err
	}
	return l.readEntries(jsontext.NewDecoder(bytes.NewBuffer(early), decoder.Options()))
}

func weightOf(labels logdata.Fields) (bytes int) {
	for _, label := range labels {
		bytes += fieldBytes + len(label.Name) + len(label.Value)
	}
	return bytes
}

func (l *streamList) readEntries(decoder *jsontext.Decoder) error {
	return eachElement(decoder, func() error { return l.readEntry(decoder) })
}

// readEntry reads ["nanoseconds", "line", {"structuredMetadata": {}, "parsed": {}}]. Loki 2 has no third part.
func (l *streamList) readEntry(decoder *jsontext.Decoder) error {
	if err := l.charge(entryBytes + max(l.labelBytes-usualLabelBytes, 0)); err != nil {
		return err
	}
	l.read[metadata], l.read[parsed] = l.read[metadata][:0], l.read[parsed][:0]
	var entry logdata.Entry
	parts := 0
	err := eachElement(decoder, func() error {
		parts++
		if parts > 2 {
			return l.readCategories(decoder)
		}
		text, err := readString(decoder, &l.text)
		if err != nil {
			return err
		}
		if parts == 1 {
			entry.UnixNano, err = strconv.ParseInt(string(text), 10, 64)
		} else {
			entry.Line = string(text)
		}
		return err
	})
	if err == nil && parts < 2 {
		return fmt.Errorf("an entry has %d parts", parts)
	}
	if err != nil {
		return err
	}
	return l.add(entry)
}

// add gives an entry the fields that were read with it, and hides in each part what is hidden in another.
func (l *streamList) add(entry logdata.Entry) error {
	record := l.record(l.read[:]...)
	entry.Line = record.Line(entry.Line, l.origins.FormatsLines)
	entry.Labels, entry.Metadata, entry.Parsed = l.labels, l.fields(metadata, record), l.fields(parsed, record)
	for i := 0; record.HasSecrets() && i < len(l.read[streamLabel]); i++ {
		if label := l.read[streamLabel][i]; record.Stored(label) != label.Value {
			l.hideLabel(label, record.Stored(label))
		}
	}
	l.entries = append(l.entries, entry)
	return l.pass.Err()
}

// hideLabel does so for all entries of the stream, which share their labels. If two lines give away
// different parts of it, all of it is hidden.
func (l *streamList) hideLabel(label *mask.Field, shown string) {
	at, has := slices.BinarySearchFunc(l.labels, label.Name, func(field logdata.Field, name string) int { return cmp.Compare(field.Name, name) })
	if !has {
		return
	}
	if was := l.labels[at].Value; was != label.Value && was != shown {
		shown = mask.Mark
	}
	l.labels[at].Value = shown
}

func (l *streamList) record(groups ...[]*mask.Field) *mask.Record {
	record := l.pass.Record()
	for _, fields := range groups {
		for _, field := range fields {
			record.Add(field)
		}
	}
	return record
}

func (l *streamList) fields(of category, record *mask.Record) logdata.Fields {
	if len(l.read[of]) == 0 {
		return nil
	}
	fields := make(logdata.Fields, len(l.read[of]))
	for i, read := range l.read[of] {
		if of == parsed {
			fields[i] = logdata.Field{Name: record.ParsedName(read, logql.FieldName), Value: record.Parsed(read)}
		} else {
			fields[i] = logdata.Field{Name: read.Name, Value: record.Stored(read)}
		}
	}
	slices.SortFunc(fields, func(a, b logdata.Field) int { return cmp.Compare(a.Name, b.Name) })
	return fields
}

func (l *streamList) readCategories(decoder *jsontext.Decoder) error {
	return eachMember(decoder, func(name []byte) error {
		switch string(name) {
		case "structuredMetadata":
			return l.readFields(decoder, metadata)
		case "parsed":
			return l.readFields(decoder, parsed)
		}
		return decoder.SkipValue()
	})
}

func (l *streamList) readFields(decoder *jsontext.Decoder, of category) error {
	return eachMember(decoder, func(name []byte) error {
		l.key = append(append(append(l.key[:0], byte(of)), name...), 0)
		valueAt := len(l.key)
		value, err := readString(decoder, &l.text)
		if err != nil || l.pass.Stopped() {
			return cmp.Or(err, l.pass.Err())
		}
		l.key = append(l.key, value...)
		field, seen := l.known[string(l.key)]
		weight := fieldBytes
		if !seen {
			weight += distinctFieldBytes
			key := string(l.key)
			field = l.mask(of, key[1:valueAt-1], key[valueAt:])
			l.known[key] = field
		}
		if field != nil {
			l.read[of] = append(l.read[of], field)
		}
		return l.charge(weight)
	})
}

// mask returns nil for a field that is left out.
func (l *streamList) mask(of category, name, value string) *mask.Field {
	switch {
	case of != streamLabel:
		return new(l.pass.Field(name, value, l.origins.ByName[name]...))
	case isInternal(name):
		return nil
	}
	return new(l.pass.Label(name, value, l.origins.ByName[name]...))
}

// readString returns bytes that are valid until the next read. It undoes any escapes in room.
func readString(decoder *jsontext.Decoder, room *[]byte) ([]byte, error) {
	raw, err := decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	if raw.Kind() != '"' {
		return nil, fmt.Errorf("found %v in place of a string", raw.Kind())
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	// The decoder has accepted it. All that can be wrong with it is its UTF-8, which is mended.
	*room, _ = jsontext.AppendUnquote((*room)[:0], raw)
	return *room, nil
}

// eachElement calls read, which must consume one value, for each element of an array.
func eachElement(decoder *jsontext.Decoder, read func() error) error {
	return within(decoder, '[', ']', read)
}

// eachMember calls read, which must consume one value, for each member of an object.
func eachMember(decoder *jsontext.Decoder, read func(name []byte) error) error {
	return within(decoder, '{', '}', func() error {
		name, err := readString(decoder, new([]byte))
		if err != nil {
			return err
		}
		return read(name)
	})
}

// within takes null for an empty array or object.
func within(decoder *jsontext.Decoder, opener, closer jsontext.Kind, read func() error) error {
	first, err := decoder.ReadToken()
	if err != nil || first.Kind() == 'n' {
		return err
	}
	if first.Kind() != opener {
		return fmt.Errorf("found %v in place of %v", first.Kind(), opener)
	}
	for decoder.PeekKind() != closer {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}
