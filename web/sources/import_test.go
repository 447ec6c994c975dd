package sources

import (
	"net/url"
	"strings"
	"testing"
)

func TestTheImportFormGivesOneCloudsSecret(t *testing.T) {
	for posted, want := range map[string]struct{ secret, problem string }{
		"cloud_name=+&cloud_key=":                                 {},
		"cloud_name=a&cloud_secret=s%3At+":                        {secret: "s:t"},
		"cloud_name=a&cloud_key_id=i&cloud_key=k":                 {secret: "i:k"},
		"cloud_name=a&cloud_key_id=i&cloud_key=k&cloud_session=s": {secret: "i:k:s"},
		"cloud_secret=s":                                          {problem: "enter the name"},
		"cloud_name=a":                                            {problem: "enter either"},
		"cloud_name=a&cloud_key_id=i&cloud_key=k&cloud_secret=s":  {problem: "enter either"},
		"cloud_name=a&cloud_key=k":                                {problem: "enter both"},
	} {
		form, _ := url.ParseQuery(posted)
		got, err := cloudSecrets(form)
		if got["a"] != want.secret || (err == nil) != (want.problem == "") || (err != nil && !strings.Contains(err.Error(), want.problem)) {
			t.Errorf("%s gives %v, %v", posted, got, err)
		}
	}
}
