package board

import (
	"regexp"
	"strings"
	"unicode"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/syntax"
)

var (
	lastOperator = regexp.MustCompile(`(?:=~|!~|\|~|!=|\|=|[<>=]=|=)$`)
	// plainValue is what may stand outside a string: a name, a number or a duration.
	plainValue = regexp.MustCompile(`^[\w.:-]+$`)
)

// inQuery fills in PromQL, LogQL or TraceQL. Comments stay as they are.
func (f Fillings) inQuery(pieces syntax.Pieces, quote func(string) string) (_ string, err error) {
	// before is the code that the next string follows, and so holds its operator if it has one.
	before := &syntax.Piece{}
	var open calls
	for i := range pieces {
		piece := &pieces[i]
		switch piece.Kind {
		case syntax.Code:
			open.read(piece.Text)
			piece.Text, err = f.inCode(piece.Text)
			// In LogQL's |~ "a" or "b", both strings are patterns.
			if piece.Text != "or" || !strings.HasSuffix(before.Text, "~") {
				before = piece
			}
		case syntax.String:
			if open.isAtPattern() {
				_, piece.Text, err = f.inString("=~", piece.Text, quote)
				break
			}
			operator := lastOperator.FindString(before.Text)
			var changed string
			changed, piece.Text, err = f.inString(operator, piece.Text, quote)
			before.Text = strings.TrimSuffix(before.Text, operator) + changed
			if changed != operator {
				before = &syntax.Piece{} // any further string was not written as a pattern
			}
		}
		if err != nil {
			return "", err
		}
	}
	return pieces.String(), nil
}

// calls follows the brackets of a query, to know which argument of label_replace comes next.
type calls struct {
	// commas are those so far in each open bracket, or -1 if it is not that function's.
	commas []int
	name   string
}

func (c *calls) read(code string) {
	for _, char := range code {
		last := len(c.commas) - 1
		switch {
		case char == '_' || unicode.IsLetter(char):
			c.name += string(char)
			continue
		case unicode.IsSpace(char):
			continue
		case char == '(' && strings.HasSuffix(c.name, "label_replace"):
			c.commas = append(c.commas, 0)
		case char == '(' || char == '{':
			c.commas = append(c.commas, -1)
		case (char == ')' || char == '}') && last >= 0:
			c.commas = c.commas[:last]
		case char == ',' && last >= 0 && c.commas[last] >= 0:
			c.commas[last]++
		}
		c.name = ""
	}
}

func (c *calls) isAtPattern() bool { return len(c.commas) > 0 && c.commas[len(c.commas)-1] == 4 }

func (f Fillings) inCode(code string) (filled string, err error) {
	filled = references.ReplaceAllStringFunc(code, func(written string) string {
		name := Mentions(written)[0]
		filling, known := f[name]
		switch {
		case !known:
			return written
		case filling.Text == "":
			err = needsOneValue(name)
		case !filling.Trusted && !plainValue.MatchString(filling.Text):
			err = fault.Invalid("$%s is %.80q, but outside quotes it must be a name, a number or a duration",
				name, filling.Text)
		}
		return filling.Text
	})
	return filled, err
}

// inString returns the operator and the string to write in place of those given.
func (f Fillings) inString(
	operator, quoted string, quote func(string) string,
) (_, _ string, err error) {
	content, isValid := syntax.Unquote(quoted)
	isUsed, patternOnly := f.used(content)
	asMatch := map[string]string{"=": "=~", "!=": "!~", "|=": "|~"}[operator]
	switch {
	case !isUsed || !isValid: // the backend says what is wrong with the string
		return operator, quoted, nil
	case strings.HasSuffix(operator, "~"):
		return operator, quote(f.expand(content, true, unchanged)), nil
	case patternOnly == "":
		return operator, quote(f.expand(content, false, unchanged)), nil
	case asMatch == "":
		return "", "", needsOneValue(patternOnly)
	}
	return asMatch, quote(f.expand(content, true, regexp.QuoteMeta)), nil
}
