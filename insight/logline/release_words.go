package logline

import (
	"regexp"
	"strings"

	"example.com/spanglass/internal/query/logql"
)

// The words of announcements, in lower case and without separators.
const (
	startVerbs = "starting started startup start booting booted launching launched listening runningversion " +
		"appstart appstarted appstartup servicestart servicestarted serverstart serverstarted applicationstarted"
	deployVerbs = "deploy deployed deploying deployment redeployed rollout rolledout deploystarted deployfinished " +
		"deploycompleted deploysucceeded deploymentstarted deploymentfinished deploymentcomplete deploymentcompleted " +
		"deploymentsucceeded"
	// releaseVerbs are also said of locks, schemas and connections, so they count only of the writer itself.
	releaseVerbs  = "release released releasing upgraded promoted updatedto"
	rollbackVerbs = "rollback rolledback"

	versionWords = "version ver build release revision rev commit sha tag image deploy"
	fillers      = "a the new now up of to is was has been as number and successfully successful success succeeded " +
		"complete completed finished done created live ready running " +
		"app application service svc server api http https grpc web worker daemon process main"
	// asides begin words about something else than the release.
	asides = "on at in by with using for after via"
	// foreign are things with versions of their own.
	foreign = "client driver library lib plugin sdk agent peer upstream remote protocol module extension runtime engine " +
		"model config configuration schema migration rule ruleset policy flag index job task workflow template contract " +
		"certificate connection connected lock lease handshake tls"
	units       = "b kb mb gb kib mib gib bytes ms s sec seconds minutes percent %"
	punctuation = "\"'`()[]{},;:.!*>-|—"
)

// The fields of announcements, best first.
const (
	eventFields   = "eventname eventtype type action"
	versionFields = "newversion toversion appversion serviceversion applicationversion deploymentversion version ver buildversion release " +
		"imagetag image build buildnumber buildid revision commit gitcommit gitsha commitsha sha"
	previousFields = "previousversion prevversion oldversion fromversion previous"
	serviceFields  = "targetservice service servicename app application"
	envFields      = "env environment deploymentenvironment"
	outcomeFields  = "status result outcome state phase success succeeded ok"
	partFields     = "component logger loggername module"
)

var (
	dotted      = regexp.MustCompile(`^(?:[vV]\d+(?:\.\d+)*|\d+(?:\.\d+)+)(?:[-+_.][0-9A-Za-z][-+_.0-9A-Za-z]{0,60})?$`)
	identifier  = regexp.MustCompile(`^(?:[-+_.0-9A-Za-z]{0,40}\d[-+_.0-9A-Za-z]{0,40}|[a-f]{7,40})$`)
	address     = regexp.MustCompile(`^\d{1,3}(?:\.\d{1,3}){2}\.\d{1,3}$`)
	imageTag    = regexp.MustCompile(`^[a-z][-\w./:]*:(\w[-\w.]*)$`)
	serviceName = regexp.MustCompile(`^[A-Za-z][-\w.]{1,62}$`)
	environment = regexp.MustCompile(`^(?:prod|production|staging|stage|dev|development|test|qa|uat|preprod|sandbox)$`)
	// mainClass is how Spring Boot names the program that it starts.
	mainClass = regexp.MustCompile(`^[A-Z]\w*Application(?:Kt)?$`)
	// setback is in a line about a release that did not happen, or has not yet.
	setback = regexp.MustCompile(`(?i)\b(?:fail(?:ed|ure|ing)?|abort(?:ed|ing)?|cancell?ed|skipp(?:ed|ing)|denied|rejected|` +
		`dry.run|pending|queued|scheduled|available|already|not|cannot|timed.out|timeout|requires?|awaiting|waiting|approval|would|will)\b`)
	noneFailed = regexp.MustCompile(`[ (,](?:0|no|zero) (?:fail|pending|skipp)\w*`)
	decimal    = regexp.MustCompile(`^\d+\.\d+$`)
	// loggerPrefix is Python's default, which leaves no space before the message.
	loggerPrefix = regexp.MustCompile(`^([A-Z]+:[\w.]+):`)
	phrases      = strings.NewReplacer(
		"olled out", "olledout", "olling out", "olledout", "olled back", "olledback", "olling back", "olledback",
		"pdated to v", "pdatedto v", "Running version", "Runningversion version")
)

// toolLines are the sentences of deploy tools that follow no common grammar.
var toolLines = []*regexp.Regexp{
	// Flux's helm-controller
	regexp.MustCompile(`Helm (?:install|upgrade) succeeded for release \S+/(?P<service>[-\w]+)\.v\d+ with chart \S+@(?P<version>[-+\w.]*\w)`),
	regexp.MustCompile(`Helm (?P<act>rollback) to previous release \S+/(?P<service>[-\w]+)\.v\d+ with chart \S+@(?P<version>[-+\w.]*\w) succeeded`),
	// Argo CD Image Updater
	regexp.MustCompile(`Successfully updated image '\S+:(?P<previous>[-\w.]+)' to '(?:\S+/)?(?P<service>[-\w.]+):(?P<version>[-\w.]+)'`),
	// Capistrano
	regexp.MustCompile(`Branch \S+ \(at (?P<version>[0-9a-f]{7,40})\) deployed as release`),
}

func saidByTool(message string) (Release, bool) {
	for _, line := range toolLines {
		found := line.FindStringSubmatch(message)
		if found == nil {
			continue
		}
		parts := map[string]string{}
		for i, name := range line.SubexpNames() {
			parts[name] = found[i]
		}
		return Release{
			Act: max(Deployed, actOf(parts["act"])), Version: parts["version"], Previous: parts["previous"], Service: parts["service"],
		}, true
	}
	return Release{}, false
}

// releaseStems has a part of some word of every announcement, and none of "Controller" or "startTime".
var releaseStems = sieve{
	"rollout", "started", "rollback", "starting", "rolled", "startup", "rolling", "start ", "roll ", `start"`, "roll_",
	"start:", "releas", "start,", "deploy", "start.", "upgrad", `start\`, "promot", "start!", "booted", "=start", "booting",
	"launch", "updated image", "listening", "updated to v", "helm ", "running version",
}

// hasReleaseStem spares other lines the regexes.
func hasReleaseStem(line string) bool { return releaseStems.anyIn(strings.ToLower(line)) }

// ReleaseFilters are the LogQL stages that keep the lines in which ReleaseIn may find something, and few others.
func ReleaseFilters() string {
	const (
		// A verb is not the name of a field, nor part of a path.
		verb = `(?i)(?:(?:^|[^a-z/]|app|application|service|server)(?:(?:re)?deploy(?:ed|ing|ment)?|releas(?:e|ed|ing)|` +
			`roll(?:ed|ing)?[ _]?(?:out|back)|upgraded|promoted|start(?:ed|ing|up)?|boot(?:ed|ing)|launch(?:ed|ing)|listening)` +
			`(?:[._-]?(?:started|finished|completed?|succeeded))?(?:[ ,!]|[:.]+(?: |\\?"|$)|\\?"(?:[^:]|$)|$)|updated image|updated to v|running version|helm (?:install|upgrade))`
		version = `(?i)(?:ver|version|build|release|revision|rev|commit|sha|tag|image|deploy)(?:_?(?:number|id))?\W+(?:(?:to|is|number) )?[-\w./:]*(?:\d|[a-f]{7})|` +
			`\bv\d|"to\\?":\\?"\d|\(at [0-9a-f]{7}|[ :@]\d+\.\d+(?:\.\d+)?(?:[^.\d]|\.?$|\.\D)`
		// Work of these kinds starts all day, in lines that may each carry the program's version.
		work    = `(?:request|job|task|transaction|span|session|query|call|batch|handler|processing|sync|connection|lock)s?`
		routine = `(?i)\b` + work + ` (?:start|releas)|\b(?:start(?:ed|ing)?|releas(?:ed|ing)) (?:` + work + `|GET|POST|PUT|PATCH|DELETE|HEAD)[ "\\]`
	)
	return " |~ " + logql.Quote("(?i)"+releaseStems.choice()) + " |~ " + logql.Quote(verb) + " |~ " + logql.Quote(version) + " !~ " + logql.Quote(routine)
}
