package mask

import (
	"strings"
)

var (
	upperAlnums = setOf(upperBytes + digitBytes)
	dashedUpper = setOf(upperBytes + digitBytes + "-")
	dashedHex   = setOf(digitBytes + "abcdefABCDEF-")
	urlSafe     = setOf(alnumBytes + "_-=")
	dotted      = setOf(alnumBytes + "_-=.")
	base64Bytes = setOf(alnumBytes + "_-=+/")
)

// issuedKeys are credentials that start with their issuer's own prefix, and go on for at least so
// many bytes.
var issuedKeys = []struct {
	issuer, prefixes string
	body             *byteSet
	least            int
}{
	{"1Password", "A3-", dashedUpper, 36},
	{"1Password", "ops_eyJ", base64Bytes, 100},
	{"Adobe", "p8e-", urlSafe, 32},
	{"age", "AGE-SECRET-KEY-1", upperAlnums, 50},
	{"Alibaba Cloud", "LTAI", alnums, 16},
	{"Anthropic, OpenAI", "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", urlSafe, 20},
	{"Artifactory", "AKCp cmVmd", alnums, 55},
	{"Atlassian", "ATATT3 ATCTT3", urlSafe, 100},
	{"AWS", "AKIA ASIA ABIA ACCA", upperAlnums, 16},
	{"AWS", "A3T", upperAlnums, 17},
	{"AWS Bedrock", "ABSK bedrock-api-key-", base64Bytes, 28},
	{"Brevo", "xkeysib- xsmtpsib-", urlSafe, 64},
	{"Clojars", "CLOJARS_", alnums, 60},
	{"Cloudflare", "v1.0-", dashedHex, 160},
	{"Databricks", "dapi", dashedHex, 32},
	{"Defined Networking", "dnkey-", urlSafe, 70},
	{"DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", hexDigits, 64},
	{"Docker Hub", "dckr_pat_ dckr_oat_", urlSafe, 24},
	{"Doppler", "dp.pt. dp.st. dp.sa. dp.ct.", dotted, 40},
	{"Dropbox", "sl.", dotted, 130},
	{"Duffel", "duffel_test_ duffel_live_", urlSafe, 40},
	{"Dynatrace", "dt0c01. dt0s01. dt0s02. dt0s16.", dotted, 80},
	{"EasyPost", "EZAK EZTK", alnums, 54},
	{"Flutterwave", "FLWSECK_TEST- FLWSECK-", urlSafe, 12},
	{"Fly.io", "fo1_ fm1a_ fm1r_ fm2_", base64Bytes, 43},
	{"Frame.io", "fio-u-", urlSafe, 64},
	{"GitHub", "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_", urlSafe, 20},
	{"GitLab", "glpat- gldt- glrt- glcbt- glptt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941", dotted, 20},
	{"Google", "AIza", urlSafe, 35},
	{"Google", "GOCSPX- ya29.", dotted, 24},
	{"Grafana", "glsa_ glc_ eyJrIjoi", base64Bytes, 20},
	{"Groq, xAI, Perplexity", "gsk_ xai- pplx-", alnums, 48},
	{"Harness", "pat. sat.", dotted, 68},
	{"Heroku", "HRKU-", urlSafe, 36},
	{"Hugging Face", "hf_ api_org_", alnums, 34},
	{"Infracost", "ico-", alnums, 32},
	{"Intra 42", "s-s4t2ud- s-s4t2af-", hexDigits, 64},
	{"JWT in base64", "ZXlK", base64Bytes, 40},
	{"Linear", "lin_api_ lin_oauth_", alnums, 40},
	{"Meta", "EAAM EAAC EAAB EAAG", alnums, 100},
	{"New Relic", "NRAK- NRII- NRJS-", urlSafe, 19},
	{"Notion", "ntn_", alnums, 40},
	{"npm, Prefect", "npm_ pnu_ pnb_", alnums, 36},
	{"Octopus Deploy", "API-", upperAlnums, 26},
	{"OpenAI", "sk-", alnums, 20},
	{"OpenShift", "sha256~", urlSafe, 43},
	{"PlanetScale", "pscale_tkn_ pscale_oauth_ pscale_pw_", dotted, 32},
	{"Postman", "PMAK-", dashedHex, 59},
	{"Pulumi", "pul-", hexDigits, 40},
	{"PyPI", "pypi-AgE", urlSafe, 50},
	{"ReadMe", "rdme_", alnums, 70},
	{"RubyGems", "rubygems_", hexDigits, 48},
	{"Scalingo", "tk-us-", urlSafe, 48},
	{"SendGrid", "SG.", dotted, 60},
	{"Sentry", "sntrys_ sntryu_", base64Bytes, 64},
	{"SettleMint", "sm_pat_ sm_aat_ sm_sat_", alnums, 16},
	{"Shippo", "shippo_live_ shippo_test_", hexDigits, 40},
	{"Shopify", "shpat_ shpca_ shppa_ shpss_", hexDigits, 32},
	{"Slack", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs-", urlSafe, 8},
	{"Slack", "xapp-", urlSafe, 32},
	{"SonarQube, Sourcegraph", "squ_ sqp_ sqa_ sgp_", urlSafe, 40},
	{"Spanglass", "sgr_ sgo_ sgc_ sgk_ sgt_", urlSafe, 20},
	{"Square", "sq0atp- sq0csp-", urlSafe, 22},
	{"Square", "EAAA", urlSafe, 60},
	{"Stripe", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", urlSafe, 10},
	{"Stripe, Standard Webhooks", "whsec_", base64Bytes, 24},
	{"Tailscale", "tskey-", urlSafe, 30},
	{"Twilio", "SK0 SK1 SK2 SK3 SK4 SK5 SK6 SK7 SK8 SK9 SKa SKb SKc SKd SKe SKf", hexDigits, 31},
	{"Twilio", "SKA SKB SKC SKD SKE SKF", hexDigits, 31},
	{"Typeform", "tfp_", dotted, 50},
	{"Vault", "hvs. hvb. hvr.", urlSafe, 24},
	{"Yandex Cloud", "AQVN", urlSafe, 35},
}

var tildedBytes = setOf(alnumBytes + "_-.~=")

// signedKeys have their issuer's sign within them, after so many bytes and before at least so many.
var signedKeys = []struct {
	issuer, signs string
	body          *byteSet
	before, after int
}{
	{"Entra ID", "0Q~ 1Q~ 2Q~ 3Q~ 4Q~ 5Q~ 6Q~ 7Q~ 8Q~ 9Q~", tildedBytes, 3, 31},
	{"HCP Terraform", ".atlasv1.", urlSafe, 14, 60},
	{"Mailchimp", "-us1 -us2 -us3 -us4 -us5 -us6 -us7 -us8 -us9", hexDigits, 32, 0},
	{"Telegram", ":AA", urlSafe, 8, 32},
	{"Telegram", ":AA", urlSafe, 9, 32},
	{"Telegram", ":AA", urlSafe, 10, 32},
	{"MaxMind", "_mmk", urlSafe, 36, 0},
}

func keyClues() (list []clue) {
	for _, key := range issuedKeys {
		for prefix := range strings.FieldsSeq(key.prefixes) {
			list = append(list, clue{prefix, func(v *view, at int) {
				if !alnums.at(v.text, at-1) && strings.HasPrefix(v.text[at:], prefix) {
					v.hideKey(at, at+len(prefix), key.body, key.least)
				}
			}})
		}
	}
	for _, key := range signedKeys {
		for sign := range strings.FieldsSeq(key.signs) {
			list = append(list, clue{sign, func(v *view, at int) {
				from := key.body.start(v.text, at, key.before)
				if at-from == key.before && !alnums.at(v.text, from-1) &&
					strings.HasPrefix(v.text[at:], sign) {
					v.hideKey(from, at+len(sign), key.body, key.after)
				}
			}})
		}
	}
	return list
}

// hideKey hides from the start of a key to the end of its body, if that is long enough.
func (v *view) hideKey(from, bodyFrom int, body *byteSet, least int) {
	to := body.end(v.text, bodyFrom)
	v.meter.Spend(to - from)
	if to-bodyFrom > least && v.text[to-1] == '.' {
		to-- // that of the sentence
	}
	if to-bodyFrom >= least && (v.text[bodyFrom-1] != '.' || !isDottedName(head(v.text[bodyFrom:to]))) {
		v.hide(from, to)
	}
}

// isDottedName tells a class or a host, whose first part may happen to be some issuer's prefix,
// from a key.
func isDottedName(body string) bool { return strings.Count(body, ".") > 2 && !looksRandom(body) }
