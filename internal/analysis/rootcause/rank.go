package rootcause

// Weights say how much each family of findings counts.
type Weights struct {
	Errors, Latency, Logs, Steps, Metrics, Resources, Changes float64
}

// DefaultWeights put failures and delays that are traced to a service above what its logs and
// metrics suggest. Latency is above 1 because a delay's score is also cut by its size. Changes is
// the part of its score that a suspect gains from a change near its onset.
func DefaultWeights() Weights {
	return Weights{
		Errors: 1, Latency: 1.25, Logs: 0.6, Steps: 0.6, Metrics: 0.8, Resources: 0.8, Changes: 0.25,
	}
}

// Rank compares the window with the baseline. It does not change the observations.
func Rank(observed Observations, weights Weights) Report {
	sys := newSystem(observed)
	rates := judgeErrorRates(sys)
	failing := failingServices(sys, rates)

	// Traces show where a failure or a delay starts.
	errors := findErrors(sys, rates, weights)
	slowness := findSlowness(sys, weights)
	links := findSlowLinks(sys, slowness.findings, weights)
	inTraces := merge(errors, slowness, links)

	// Metrics speak where traces have not.
	errorRates := findErrorRates(sys, rates, inTraces.findings, weights)
	latencies := findLatencies(sys, inTraces.findings, errorRates.findings, weights)
	inRequests := merge(inTraces, errorRates, latencies)

	// A warning counts only in a service whose requests suffer.
	oddities := findOddities(sys, inRequests.findings, weights)
	surges := findSurges(sys, inRequests.findings, oddities.findings, failing, weights)
	symptoms := merge(inRequests, oddities, surges, findSilence(sys, weights))
	symptoms = merge(symptoms, findNamedAndStopped(sys, symptoms.findings, weights))
	symptoms.findings = discountEchoes(sys, symptoms.findings)

	// Strain is a cause only where there are symptoms.
	saturation := findSaturation(sys, symptoms.findings, symptoms.hints, weights)
	all := merge(symptoms, saturation)

	suspects := rankSuspects(sys, all.findings, weights)
	if len(suspects) == 0 {
		all = merge(all, findStopped(sys, weights))
		suspects = rankSuspects(sys, all.findings, weights)
	}
	reach, doubts := reachOfFirst(sys, suspects, failing, all.findings), doubtsOf(sys, all.findings, suspects)
	excused := ruledOut(sys, all, failing, suspects, reach, doubts)
	return Report{
		Verdict:   verdictOf(sys, suspects),
		Suspects:  suspects,
		Impact:    impactOf(sys, reach),
		RuledOut:  excused,
		NotJudged: notJudged(sys, suspects, excused, doubts),
		Chronic:   oneEach(all.chronic),
		Suffering: victims(reach, excused),
		Services:  sys.services,
	}
}
