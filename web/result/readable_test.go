package result

import "testing"

func TestAnImpactIsWrittenForAPerson(t *testing.T) {
	answer, err := Read([]byte(`{"data":{"share":0.0892076,"lines":12345,"bytes_per_day":3221225472,` +
		`"size_bytes":2048,"id":10234,"status":"no_data","name":"a_b","checked":true}}`))
	const want = "Share=8.92%, Lines=12,345, Bytes per day=3 GiB, Size=2 KiB, ID=10234, Status=no data, Name=a_b, Checked=Yes"
	if got := readable(answer.Data).label(); err != nil || got != want {
		t.Errorf("got %s (%v)", got, err)
	}
}
