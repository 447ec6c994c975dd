package propertytest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A grammar gives for each $name the texts that may stand for it. The first must not lead back to it.
type grammar map[string][]string

func (g grammar) expand(random *rand.Rand, text string, depth int) string {
	before, rest, found := strings.Cut(text, "$")
	if !found {
		return text
	}
	length := len(rest) - len(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz"))
	choices := g[rest[:length]]
	if choices == nil {
		panic(fmt.Sprintf("the grammar has no %q", rest[:length]))
	}
	choice := pick(random, choices...)
	if depth > 4 && strings.Contains(choice, "$"+rest[:length]) {
		choice = choices[0]
	}
	return before + g.expand(random, choice, depth+1) + g.expand(random, rest[length:], depth)
}

// Matchers name the guarded labels too, and values that only the others have.
var matchers = []string{
	`namespace="pay"`, `namespace="payroll"`, `namespace=~"pay.*"`, `namespace!="pay"`, `namespace=~".*"`, `namespace=""`,
	`cluster="us"`, `cluster!~"us"`, `owner=~"(?i)pay|repay"`, `owner="pay"`, `zebra_label!="x"`, `zebra_label=""`,
}

var promQL = grammar{
	"query":  {"$vector", "$vector", "$vector", "$vector", "$vector", "$scalar", "$selector[3m]", "$vector + $selector[1m]", "$vector }"},
	"metric": {"calls_total", "calls_total", "depth", "depth", "target_info", "zebra_total", "calls_totl", "zebra_totl"},
	"selector": {
		"$metric", "$metric", "$metric{$matcher}", "$metric{$matcher, $matcher}", `{__name__=~"depth|zebra.*", $matcher}`,
		`{__name__="$metric"}`, "$metric # {a=\"b\"}\n",
	},
	"matcher": append([]string{
		`job="api"`, `job='db'`, "job=~`a.*|z.*`", `job="zebra"`, `job="zebr"`, `code!="200"`, `job!="}\"{"`, `instance="i0"`,
	}, matchers...),
	"label":  {"job", "namespace", "cluster", "code", "instance", "zebra_label"},
	"shift":  {"", "", "", " offset 5m", " @ end()", " offset -1m"},
	"scalar": {"2", "-1e3", "scalar($vector)", "time()", "(1 + $scalar)", "scalar(count($selector))"},
	"vector": {
		"$selector$shift", "$selector$shift", "$over($selector[5m]$shift)", "$sum by ($label) ($vector)",
		"$sum without ($label) ($vector)", "$sum($vector)", "($vector) $operator $matching ($vector)",
		"$vector $set $matching $vector", "($vector) $operator $scalar", "-($vector)", "topk($scalar, depth)",
		"$over(($vector)[10m:2m])", "absent($selector)", "absent_over_time($selector[5m])", "vector($scalar)",
		`label_replace($vector, "namespace", "pay", "", "")`, `label_join($vector, "owner", "-", "job", "namespace")`,
		`count_values("namespace", $vector)`, "$selector * on (job, instance) group_left (cluster) target_info",
		"clamp_max($vector, $scalar)",
	},
	"over":     {"max_over_time", "count_over_time", "sum_over_time", "last_over_time", "changes"},
	"sum":      {"sum", "count", "max", "min", "group"},
	"operator": {"+", "-", "*", ">", "> bool", "!="},
	"set":      {"or", "and", "unless"},
	"matching": {"", "", "on ($label)", "ignoring ($label)"},
}

var logQL = grammar{
	"query": {"$lines", "$lines", "$metric", "$metric", "$metric", "$metric", "$lines | nonsense(", "sum($lines)"},
	// Loki wants a matcher that an empty value does not meet. For a team, the guard is one.
	"selector": {"{$needed}", "{$needed}", "{$needed}", "{$needed}", "{$needed,$gap$matcher}", "{$gap$matcher, $needed$gap}"},
	"needed":   {`app="api"`, `app=~".+"`, `app=~".+"`, `app=~".+"`, `app=~".+"`, `owner=~"pay.*"`, "app=~`db|zebra`", `app="zebra"`, `app="zebr"`, `cluster="eu"`},
	"matcher":  append([]string{`app!="}\"{"`, `app!~"d."`}, matchers...),
	"gap":      {" ", " ", " ", "", " # {app=\"zebra\"}\n", " // \"\r{\n", " /* } ` */ "},
	"lines":    {"$selector", "$selector$gap$stages", "$selector $stages"},
	"stages":   {"$stage", "$stage", "$stage$gap$stages"},
	"stage": {
		`|= "error"`, `!= "{brace}"`, "|~ `# and //`", `|= "cat" or "zebra"`, `| logfmt`, `| json | __error__=""`,
		`| logfmt | took > 20`, `| namespace="pay"`, `| user="zebra"`, `| owner!="pay"`, `| label_format namespace="pay"`,
		`| line_format "{{.app}} {{ __line__ }}"`, `| drop namespace, owner`, `| keep app`, `| pattern "<a> <_>"`,
		"| regexp `took\\D+(?P<n>\\d{1,2})`", `| logfmt --strict | __error__=""`,
	},
	"label": {"app", "namespace", "cluster", "level", "zebra_label", "user"},
	"range": {
		"count_over_time($lines [10m])", "bytes_over_time($lines[7m] offset 2m)", "count_over_time($selector[10m] $stage)",
		`sum_over_time($selector | logfmt | unwrap took | __error__="" [10m])`,
	},
	"metric": {
		"sum by ($label) ($range)", "sum by ($label) ($range)", "sum($range)", "count without ($label) ($range)", "max($metric)",
		"($metric) $operator ($metric)", "$metric$gap $set $metric", "($metric) * 2", "($metric) or vector(0)",
		`label_replace(sum by (app) ($range), "namespace", "pay", "app", ".*")`, `absent_over_time({app="$app"}[5m])`,
		`absent_over_time({app="$app", namespace="pay"}[5m])`,
	},
	"app":      {"api", "zebra"},
	"operator": {"+", "-", ">", "> bool", "+ on (app)"},
	"set":      {"or", "and", "unless"},
}

var traceQL = grammar{
	"query": {
		"$pipeline", "$pipeline", "$pipeline", "$spans | $metrics", "$filter | $metrics", "($filter | $count) $logic ($filter | $count)",
		"$filter with (most_recent=true)",
	},
	// Tempo does not read the fields of a stage that follows select(), unless a guard has it read them.
	"pipeline": {"$spans", "$spans | $stage", "$spans | $select", "$spans | $stage | $select", "$spans | $stage | $stage"},
	"select":   {"select($field)", "select($field, span.size)"},
	"spans":    {"$filter", "$filter", "$filter", "$filter $logic $filter", "$filter $relation $filter", "($spans) $logic $filter"},
	"logic":    {"&&", "||"},
	"relation": {">", ">>", "<", "<<", "~", "!>", "!<", "!>>", "!<<", "!~", "&>", "&>>", "&<", "&<<", "&~"},
	// Without a guard Tempo loses spans in "x || true", and reads no field without a scope for by().
	"filter": {"{}", "{true}", "{$gap$condition$gap}", "{ $condition }", "{ $condition }"},
	"gap":    {" ", " ", " // } {\n", " /* \" */ "},
	"condition": {
		"$term", "$term", "$term", "$term $logic $condition", "($condition) $logic $term", "$term $logic ($condition)",
	},
	"term": {
		`name = "get"`, `name =~ "p.*|z.*"`, `name = "zebra"`, `name = "zebr"`, "status = error", "kind != server",
		"duration > 400ms", "span:duration <= .5s", "span.size >= 2", "span.size + 1 = 2", "span.size = -1", ".size < 3",
		"span.word = `cat`", `.word != "cat"`, `span.word = "}\"{"`, `span."odd {name}" = "x"`, "span.flag", "span.flag = false",
		"span.flag != nil", `span.zebra = "zebra"`, `span.zebr != ""`, `resource.service.name = "api"`,
		`resource.service.name = "zebra"`, `resource.region = "north"`, `resource.region = "pay"`, `resource.namespace = "payroll"`,
		`resource.namespace != "pay"`, `resource.cluster =~ ".*"`, `resource.owner = "repay"`, `.owner = "pay"`,
		`span.namespace = "pay"`, "nestedSetParent < 0", "span.a//b = 1",
	},
	"field": {"name", "resource.service.name", "span.word", "status", "resource.namespace", "span.zebra", "resource.cluster"},
	"count": {"count() > 1", "count() = 1", "max(duration) > 300ms", "sum(span.size) >= 2"},
	"stage": {"by($field)", "$count", "$filter", "by($field) | coalesce()"},
	"metrics": {
		"count_over_time()", "count_over_time() by ($field)", "max_over_time(span.size) by ($field)", "sum_over_time(span.size)",
	},
}
