package logline_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/logdata"
)

// passesFilters applies the LogQL stages as Loki does.
func passesFilters(t *testing.T, line string) bool {
	t.Helper()
	for rest := logline.ReleaseFilters(); rest != ""; {
		quoted, err := strconv.QuotedPrefix(rest[len(" |~ "):])
		if err != nil {
			t.Fatal(err)
		}
		pattern, _ := strconv.Unquote(quoted)
		if regexp.MustCompile(pattern).MatchString(line) != strings.HasPrefix(rest, " |~") {
			return false
		}
		rest = rest[len(" |~ ")+len(quoted):]
	}
	return true
}

func TestAnAnnouncementGivesItsVersion(t *testing.T) {
	type release = logline.Release
	started := func(version string) release { return release{Act: logline.Started, Version: version} }
	deployed := func(version string) release { return release{Act: logline.Deployed, Version: version} }
	for line, want := range map[string]release{
		`{"event":"deployment","version":"v2.5.0"}`:                    deployed("v2.5.0"),
		`{"msg":"hello","event":"deploy.finished","build":412}`:        deployed("412"),
		`{"message":"Deployment completed","app":{"version":"2.5.0"}}`: deployed("2.5.0"),
		`Deployed build 412`:               deployed("412"),
		`INFO:root:Deployed version 2.5.0`: deployed("2.5.0"),
		`{"message":"Deployment complete","deployment":{"version":"2.5.0"}}`:        deployed("2.5.0"),
		`{"event":"deployment","from":"2.4.9","to":"2.5.0"}`:                        {Act: logline.Deployed, Version: "2.5.0", Previous: "2.4.9"},
		`{"event":"deployment","version":412,"error":null,"success":true}`:          deployed("412"),
		`Deployed v2.5.0 (0 failed, 3 healthy)`:                                     deployed("v2.5.0"),
		`Updated to version 2.5.0`:                                                  deployed("2.5.0"),
		`Running version 2.5.0`:                                                     started("2.5.0"),
		`2026-03-04 12:00:00 INFO Deployed build #412 by ana`:                       deployed("412"),
		`Release v42 created by ana@example.test`:                                   deployed("v42"),
		`Deploy 5f3a2b1c by ana@example.test`:                                       deployed("5f3a2b1c"),
		`Version 3.1.0 has been deployed`:                                           deployed("3.1.0"),
		`Rolling out payments:2.5.0`:                                                deployed("2.5.0"),
		`Branch main (at 9f2c1e7) deployed as release 20260304120000 by ana`:        deployed("9f2c1e7"),
		`msg="starting" version=1.8.3`:                                              started("1.8.3"),
		`level=info msg="Starting payments server" version="1.8.3" go_version=1.24`: started("1.8.3"),
		`{"msg":"server listening on :8080","appVersion":"1.8.3-rc.1"}`:             started("1.8.3-rc.1"),
		`{"log":"msg=starting commit=9f2c1e7\n","stream":"stderr"}`:                 started("9f2c1e7"),
		`2026-03-04T12:00:00Z stdout F payments v1.8.3 starting up`:                 started("v1.8.3"),
		`[INFO] Starting payments-api version: 1.8.3 (commit 9f2c1e7)`:              started("1.8.3"),
		`Listening on port 8080, version 1.8.3`:                                     started("1.8.3"),
		`INFO starting version=1.8.3 port=80`:                                       started("1.8.3"),
		`msg="Starting payments" version="(version=2.53.0, branch=HEAD)"`:           started("2.53.0"),

		`2026-03-04T12:00:00.1Z  INFO 1 --- [main] c.e.Shop : Starting ShopApplication v1.8.3 using Java 21.0.2 with PID 1`: started("v1.8.3"),

		`Rolled back to v2.4.9`:                   {Act: logline.RolledBack, Version: "v2.4.9"},
		`Upgraded from 2.4.9 to 2.5.0`:            {Act: logline.Deployed, Version: "2.5.0", Previous: "2.4.9"},
		`Deployed cart v7.1 to production by ana`: {Act: logline.Deployed, Version: "v7.1", Service: "cart", Env: "production"},
		`{"event":"deploy","service":"cart","old_version":"6","version":"7"}`: {
			Act: logline.Deployed, Version: "7", Previous: "6", Service: "cart",
		},
		`{"msg":"Helm upgrade succeeded for release shop/cart.v5 with chart cart@1.2.3"}`: {
			Act: logline.Deployed, Version: "1.2.3", Service: "cart",
		},
		`level=info msg="Successfully updated image 'ghcr.io/shop/cart:1.2' to 'ghcr.io/shop/cart:1.3', but pending spec update (dry run=false)"`: {
			Act: logline.Deployed, Version: "1.3", Previous: "1.2", Service: "cart",
		},
	} {
		if got, _ := logline.ReleaseIn(logdata.Entry{Line: line}, "payments"); got != want {
			t.Errorf("%s\n gives %+v, want %+v", line, got, want)
		}
		if !passesFilters(t, line) {
			t.Errorf("the filters drop %s", line)
		}
	}
}

func TestAMentionOfAVersionIsNoRelease(t *testing.T) {
	for _, line := range []string{
		`msg="client connected" version=4.2.0`,
		`Released 12.50 to merchant 4411`, `released 49.99 EUR`, `Rolled back to version 41 of document 9913`,
		`{"@timestamp":"2026-12-31T16:00:00Z","@version":"1","message":"Application started"}`,
		`{"msg":"rollback","order_id":77,"version":3}`, `{"msg":"upgraded","proto":"websocket","version":"13"}`,
		`level=info msg="worker started" worker=3 version=2`,
		`{"event":"deployment","version":"v2.6.0","success":false}`, `{"event":"deployment","version":"v2.6.0","state":"failed"}`,
		`{"event":"deployment","version":"v2.6.0","status":"error"}`, `{"event":"deployment","version":"v2.6.0","dry_run":true}`,
		`{"event":"deployment","version":"v2.6.0","error":"image pull backoff"}`,
		`Deployment v2.6.0 timed out`, `Deployment v2.6.0 requires approval`,
		`msg="starting" client_version=4.2.0`,
		`msg="starting kafka consumer" version=3.6.1`,
		`{"msg":"starting","component":"redis-client","version":"9.5.1"}`,
		`{"msg":"order placed","deployment":"payments","version":"1.8.3"}`,
		`{"event":"deployment","version":"v2.5.0","status":"failed"}`,
		`{"level":"error","msg":"deploy","version":"v2.5.0"}`,
		`Deployment of v2.5.0 failed`,
		`New release v2.6.0 is available`,
		`Starting Servlet engine: [Apache Tomcat/10.1.19]`,
		`[INFO] Starting gunicorn 21.2.0`,
		`Starting TLS handshake, protocol version 1.3`,
		`Starting v2 migration`,
		`[kafka-client] Starting version 3.6.1`,
		`Listening on 10.0.0.1`,
		`Started ShopApplication in 3.456 seconds (process running for 4.1)`,
		`Started in 3.4 s`,
		`Starting with Java version 21.0.2`,
		`Upgraded schema to version 12`,
		`Deployed model v3`,
		`Released lock version 5`,
		`Released 3.5 MB`,
		`Rolled back transaction at version 77`,
		`GET /deploy/v2 200`,
		`Deployed build latest`,
	} {
		if got, found := logline.ReleaseIn(logdata.Entry{Line: line}, "payments"); found {
			t.Errorf("%s gives %+v", line, got)
		}
	}
}

func TestTheFiltersDropEverydayLinesThatCarryAVersion(t *testing.T) {
	for _, line := range []string{
		`{"msg":"request started","version":"1.8.3"}`,
		`{"msg":"order placed","deployment":"payments","start_time":5,"release":"r7","version":"1.8.3"}`,
		`msg=done start=17 deployment_environment=prod version=1.8.3`,
		`Started GET "/v2/cart" for 10.0.0.1`,
	} {
		if passesFilters(t, line) {
			t.Errorf("the filters keep %s", line)
		}
	}
}

func TestAnAccessLogTellsOfFailedRequests(t *testing.T) {
	for line, want := range map[string]bool{
		`10.0.0.1 - - [04/Mar/2026:12:00:00 +0000] "GET /orders HTTP/1.1" 502 157 "-" "curl/8"`: true,
		`10.0.0.1 - - [04/Mar/2026:12:00:00 +0000] "GET /orders HTTP/1.1" 200 502 "-" "curl/8"`: false,
		`{"level":"info","msg":"request completed","res":{"statusCode":500}}`:                   true,
		`{"log":"{\"status\":\"503\"}"}`:     true,
		`method=GET status_code=504 took=5s`: true,
		`{"status":200,"bytes":500}`:         false,
		`job status=5000 done`:               false,
	} {
		if got := logline.TellsOfFailedRequest(line); got != want {
			t.Errorf("%s gives %v", line, got)
		}
	}
}

func TestLokiSparesOrdinaryJavaLinesTheReleaseRegexes(t *testing.T) {
	quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(logline.ReleaseFilters(), " |~ "))
	if err != nil {
		t.Fatal(err)
	}
	first, err := strconv.Unquote(quoted)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"INFO  t.c.TravelController#141 [query][Query TripResponse][startStation: shanghai, startTime: 2023-01-29]",
		"INFO  o.s.boot.web.Filter : 1.2 ms",
	} {
		if regexp.MustCompile(first).MatchString(line) {
			t.Errorf("passes the first filter: %s", line)
		}
	}
}
