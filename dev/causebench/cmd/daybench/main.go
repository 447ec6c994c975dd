// Command daybench scores the finding of incidents in generated days. docs/using/timeline.md has the method.
package main

import (
	"flag"
	"fmt"

	"example.com/spanglass/dev/causebench/days"
)

func main() {
	seeds := flag.Uint64("days", 400, "how many days at each rate")
	flag.Parse()
	fmt.Println("| Requests a minute | Found | In the right service | Listed again | Quiet hours with a false alarm | Onset error: median, p90 |")
	fmt.Println("|---|---|---|---|---|---|")
	for _, perMinute := range []float64{1, 10, 100, 1000} {
		s := days.Run(*seeds, perMinute)
		percent := func(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
		fmt.Printf("| %.0f | %.1f%% | %.1f%% | %.1f%% | %.2f%% | %v, %v |\n", perMinute, percent(s.Found, s.Incidents), percent(s.Placed, s.Incidents),
			percent(s.Repeats, s.Incidents), percent(s.FalseAlarms, s.QuietHours), s.OnsetError(0.5), s.OnsetError(0.9))
	}
}
