//go:build clients

package clientcheck

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// model stands in for a client's model. It asks for one call, and keeps what it was shown.
type model struct {
	URL string

	mu   sync.Mutex
	seen outcome
}

// A dialect reads a request to one maker's API, notes what it shows of Spanglass, and returns the events of the reply.
type dialect func(body []byte, seen *outcome) (events []string, err error)

func (m *machine) startModel(t *testing.T, route string, speak dialect) *model {
	started := &model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, route) {
			http.NotFound(w, r)
			return
		}
		started.mu.Lock()
		defer started.mu.Unlock()
		body, _ := io.ReadAll(r.Body) // a part does not parse
		events, err := speak(body, &started.seen)
		if err != nil {
			t.Errorf("the model cannot read %.2000s: %v", body, err)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			var kind struct {
				Type string `json:"type"`
			}
			if json.Unmarshal([]byte(event), &kind) == nil && kind.Type != "" {
				_, _ = fmt.Fprintf(w, "event: %s\n", kind.Type)
			}
			_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	t.Cleanup(server.Close)
	m.admit(t, server.URL)
	started.URL = server.URL
	return started
}

// after returns what the model was shown by a client that has ended.
func (m *model) after(said string) outcome {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen.said = said
	return m.seen
}

type named struct {
	Name string `json:"name"`
}

// offered notes the tools whose names have a prefix, and reports whether the call should be made now.
func (o *outcome) offered(prefix string, tools []named) (shouldCall bool) {
	var own []string
	for _, tool := range tools {
		if name, isOurs := strings.CutPrefix(tool.Name, prefix); isOurs {
			own = append(own, name)
		}
	}
	if own != nil {
		o.tools = own
	}
	return own != nil && o.result == ""
}

func speakGemini(body []byte, seen *outcome) ([]string, error) {
	var request struct {
		Tools []struct {
			Functions []named `json:"functionDeclarations"`
		} `json:"tools"`
		Contents []struct {
			Parts []struct {
				Result jsontext.Value `json:"functionResponse"`
			} `json:"parts"`
		} `json:"contents"`
	}
	err := json.Unmarshal(body, &request)
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			seen.result += string(part.Result)
		}
	}
	const prefix = "mcp_spanglass_"
	part := `{"text":"Done."}`
	if len(request.Tools) > 0 && seen.offered(prefix, request.Tools[0].Functions) {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, prefix+toolName, toolArguments)
	}
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}, err
}

func speakOpenAI(body []byte, seen *outcome) ([]string, error) {
	var request struct {
		Tools []struct {
			Name  string  `json:"name"`
			Tools []named `json:"tools"`
		} `json:"tools"`
		Input []struct {
			Result jsontext.Value `json:"output"`
		} `json:"input"`
	}
	err := json.Unmarshal(body, &request)
	for _, input := range request.Input {
		seen.result += string(input.Result)
	}
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`
	for _, space := range request.Tools {
		if strings.Contains(space.Name, "spanglass") && seen.offered("", space.Tools) {
			item = fmt.Sprintf(`{"type":"function_call","call_id":"1","namespace":%q,"name":%q,"arguments":%q}`,
				space.Name, toolName, toolArguments)
		}
	}
	return []string{
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"1"}}`,
	}, err
}

func speakAnthropic(body []byte, seen *outcome) ([]string, error) {
	var request struct {
		Tools    []named `json:"tools"`
		Messages []struct {
			Content any `json:"content"`
		} `json:"messages"`
	}
	err := json.Unmarshal(body, &request)
	for _, message := range request.Messages {
		blocks, _ := message.Content.([]any) // or else it is plain text
		for _, block := range blocks {
			if fields, _ := block.(map[string]any); fields["type"] == "tool_result" {
				seen.result += fmt.Sprint(fields["content"])
			}
		}
	}
	const prefix = "mcp__spanglass__"
	block, delta, reason := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
	if seen.offered(prefix, request.Tools) {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_1","name":%q,"input":{}}`, prefix+toolName)
		delta, reason = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, toolArguments), "tool_use"
	}
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + reason + `","type":"message","role":"assistant","model":"stand-in","content":[],` + usage + `}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},` + usage + `}`,
		`{"type":"message_stop"}`,
	}, err
}
