// Package rootcause ranks services by how likely it is that trouble starts in them. It is
// statistics over what was read of a window and of a healthy baseline, with no model and no I/O.
// Equal observations give an equal report.
//
// # One question
//
// Nearly every test asks the same thing: does a larger share of a service's requests show some
// symptom than in the baseline? Each chance for the symptom to show is a trial: a visit to the
// service, a call that it makes, or a step of a metric. The trials of one trace count as one
// together, since a request that fails once tends to fail in all its spans.
//
// The function judge finds the stretch of the window in which the share is most clearly higher.
// That is the rise, and its start is the onset. Its evidence is the G statistic, less a cost if the
// stretch had to be searched for. A rise needs twice the usual share and a G of 16, which one
// comparison in 30,000 reaches by chance. Half that G does for a quiet service in which most
// requests log an error, or skip a step, that none did before.
//
// Durations are asked the same question, by calling a trial slow or not. It is slow at one and a
// half times the baseline's median for its operation, plus a margin of 10 ms or more.
//
// # Where a symptom counts
//
// A symptom counts only where it begins. Time spent waiting on a callee, an error that is passed
// on, and whatever follows an earlier oddity in the same trace are left to the service that caused
// them. Package tracetree gives a trace its shape. This package groups its spans into visits, each
// one service's handling of one request, and the calls between them.
//
// [Rank] arranges the observations by service, and then runs these steps. Each takes what it needs
// of the others' results, and returns an outcome of its own.
//
//   - findErrors reads traces. A failed visit with no failed call under it counts against its
//     service, and so does one whose caller gave up on it. Failed calls to something that sends no
//     spans count against the caller, with the dependency and the statement. Calls that a service
//     no longer answers count against that service, unless only one caller or pod fails to reach it.
//   - findSlowness reads traces. Self time, which is a visit's duration less its calls, counts
//     against its service. So does the time of its calls to something that sends no spans.
//   - findSlowLinks reads the time between a client span and its server span. It counts against the
//     end whose other links slowed too, or that alone is slow in its own work, and else the callee.
//   - findErrorRates and findLatencies read request metrics. These count every request, but cannot
//     tell where trouble starts, so they speak only where traces have not settled that.
//   - findOddities reads traces, with the log lines that carry their ids. It finds requests that
//     leave out a usual call or line, or write a new warning or error. In each trace, only the
//     service with the first oddity is blamed.
//   - findSurges reads logs alone, for warnings and errors that became four times as frequent. In
//     both steps a warning counts half, and only where requests suffer or are not measured. What
//     the baseline has in the same words, from any service, counts half too.
//   - findSilence finds a service whose metrics stopped, or an entry whose traffic collapsed.
//   - discountEchoes lowers findings of metrics and logs in a service that calls or names another
//     troubled one, so that the deepest comes first. Without a map of calls, it guesses that the
//     service which is usually less busy is the deeper, and does not rule the other out.
//   - findStopped, where nothing else was found, finds that all telemetry or a service's logs ceased.
//   - findSaturation reads gauges of pods, hosts, VMs and nodes. Strain counts against a service
//     whose requests suffer there, or may suffer unseen.
//
// A finding that hurts no request is an aside, and becomes a reason to rule its service out.
// Failures and errors that the baseline has too are chronic, and make no suspect.
//
// # Scores
//
// A finding's score is its family's weight (see [Weights]), times a certainty that levels off with
// more traffic, times the fourth root of the share of requests that it newly touches. Delays also
// count by their size. Trouble that has ended counts less, and trouble in one pod or version more.
// A surge of lines, a silence and a strain have no share of requests, and are scored without one.
//
// A service's best findings of each kind are added, each at half the one before. A change from 15
// minutes before the onset to 2 after raises that sum by a quarter, and never makes a suspect. If a
// service was asked about, all are still examined, but those that it does not call count less, and
// least if they have no trace or caller in common with it.
//
// Confidence is high only for a first suspect that is strong, well ahead, and felt in its requests.
// A low one is a lead to check, as real systems have bursts of errors. With no suspect, the verdict
// is that nothing is unusual, but only of services that have ten requests or lines in both periods.
//
// A suspect's [Focus] is the pod, host or version in which the symptom is three times as common as
// in its peers, or the dependency and statement that its bad calls share. It is empty if all of the
// service suffers alike.
//
// A suspect can then be told more of, without a change in its rank: [Suspect.WithOperations] names the
// route behind a finding of metrics, and [Observations.WithMoves] the service's own gauges that moved.
//
// # Episodes, and the default baseline
//
// [Episodes] searches each service's history of counts for spells of errors, slowness or silence,
// and joins those that one service's trouble would give to others. [LookAround] uses them to narrow
// a long window, and to find a baseline in which none lies. That has slices. Before each test, judge
// drops the one slice in which the symptom is clearly more common than in the rest: it had trouble
// that counts do not show.
//
// # What it cannot find
//
//   - A cause in something that sends no telemetry, beyond naming it as a dependency or a host.
//   - Wrong answers that change no status, duration, call or log line.
//   - Trouble that the baseline has too, as when it began before the history or built up slowly.
//   - A missing log line, in a stretch of which not all lines were read.
//   - A delay below about 10 ms or half the usual duration, or a rise in errors below 0.2% of
//     requests.
//   - The backlog of a queue that harms no request. Consumers are judged by their errors and duration.
//   - With metrics alone, a slow network.
//
// Two incidents at once give two suspects, and nothing says whether they are related. Without
// metrics, sampling that prefers failed traces inflates the shares in claims and in the impact.
//
// # Changing it
//
// Each threshold is a named constant beside the code that uses it, with what it guards against. The
// values were tuned on the recorded faults that dev/causebench scores, so expect less of other
// systems, and run that after any change. Halving or doubling the weight of latency, logs, steps or
// resources loses at most two of its 24 cases. The tests in dev/causebench/ranktest rank generated
// incidents, and need no backends.
//
// A new symptom is a [Kind], a headline for it, a step that returns an outcome, and a line in
// [Rank]. If it says that requests fail or are slow, findings.hurts must list it.
package rootcause
