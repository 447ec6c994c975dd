//go:build clients

package clientcheck

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/tenancy/principal"
)

// outcome is what a client showed its user or its model.
type outcome struct {
	tools  []string
	result string
	// said is what the client printed, to explain a failure.
	said string
}

func TestRealClientsListAndCallTools(t *testing.T) {
	s, programs := startSite(t), newPrograms(t)
	for _, client := range []struct {
		tab string
		use func(*testing.T, *machine, snippet) outcome
	}{
		{"Inspector", useInspector},
		{"mcp-remote", useStdio},
		{"stdio", useStdio},
		{"Codex", useCodex},
		{"Gemini CLI", useGemini},
		{"Claude Code", useClaudeCode},
	} {
		for _, credential := range []principal.Kind{principal.Token, principal.Grant} {
			if client.tab == "stdio" && credential == principal.Grant {
				continue // spanglass-mcp takes only a token
			}
			t.Run(client.tab+"/"+string(credential), func(t *testing.T) {
				m := newMachine(t, s.open(t, credential == principal.Token), programs)
				got := client.use(t, m, m.snippet(t, client.tab))
				if slices.Sort(got.tools); !slices.Equal(got.tools, m.tools) {
					t.Errorf("it listed %q, want %q", got.tools, m.tools)
				}
				if !strings.Contains(got.result, s.answer) {
					t.Errorf("the call gave %q, want %s", got.result, s.answer)
				}
				m.wantCallBy(t, credential)
				t.Logf("it listed %d tools", len(got.tools))
				if t.Failed() {
					t.Logf("it said: %.3000s", got.said)
				}
			})
		}
	}
}

// A server that cannot reach the internet cannot fetch the document that names Codex.
func TestCodexCanSignInByRegistering(t *testing.T) {
	m := newMachine(t, site{Server: testenv.Start(t), prometheus: "http://backend.test"}.open(t, false), newPrograms(t))
	m.write(t, ".codex/config.toml", m.snippet(t, "Codex").text)
	said := m.runInTerminal(t, testenv.CodeBlock(t, "../../docs/getting-started/connect.md", "codex mcp login"))
	if page := m.owner.Get(t, "/o/"+m.org.Slug+"/apps"); !strings.Contains(page.Body, "Codex") {
		t.Errorf("Codex is not among the connected apps; it said: %s", said)
	}
}

// inspect has the Inspector list the tools, which fails on a schema that some client refuses, and then call one.
func inspect(t *testing.T, m *machine, listing string) (got outcome) {
	m.export("MCP_INSPECTOR_SECRET_STORE=file") // there is no keychain to keep it signed in
	got.said = m.runInTerminal(t, listing+` --strict --output "$HOME/list"`)
	var list struct {
		Tools []named `json:"tools"`
	}
	must(t, json.Unmarshal([]byte(read(t, filepath.Join(m.home, "list"))), &list))
	got.offered("", list.Tools)
	got.result = m.run(t, listing+" --method tools/call --tool-name "+toolName+" --tool-args-json '"+toolArguments+"'")
	return got
}

func useInspector(t *testing.T, m *machine, pasted snippet) outcome {
	got := inspect(t, m, pasted.text)
	modern := inspect(t, m, pasted.text+" --protocol-era modern")
	if !slices.Equal(modern.tools, got.tools) {
		t.Errorf("the two eras list %q and %q", got.tools, modern.tools)
	}
	return modern
}

// useStdio has the Inspector stand for a client that only starts local programs.
func useStdio(t *testing.T, m *machine, pasted snippet) outcome {
	m.write(t, "servers.json", pasted.text)
	return inspect(t, m, `mcp-inspector --cli --config "$HOME/servers.json" --server spanglass --connect-timeout 0 --method tools/list`)
}

func useCodex(t *testing.T, m *machine, pasted snippet) outcome {
	t.Log(m.run(t, "codex --version"))
	m.paste(t, pasted)
	if strings.Contains(pasted.where, "SPANGLASS_REFRESH_TOKEN") {
		m.export("SPANGLASS_REFRESH_TOKEN=" + m.token())
	}
	model := m.startModel(t, "/responses", speakOpenAI)
	return model.after(m.run(t, `codex exec --skip-git-repo-check --model stand-in -c model_provider=local `+
		`-c 'model_providers.local={name="local",base_url="`+model.URL+`"}' 'How deep is the queue?' </dev/null`))
}

func useGemini(t *testing.T, m *machine, pasted snippet) outcome {
	m.paste(t, pasted)
	model := m.startModel(t, ":streamGenerateContent", speakGemini)
	m.write(t, "work/.gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}}}`)
	m.export("GOOGLE_GEMINI_BASE_URL="+model.URL, "GEMINI_API_KEY=none", "GEMINI_CLI_TRUST_WORKSPACE=true")
	// With --prompt, it hides from the model each tool that would need approval.
	return model.after(m.runInTerminal(t, `gemini --model stand-in --allowed-tools 'mcp_spanglass_*' --prompt 'How deep is the queue?'`))
}

func useClaudeCode(t *testing.T, m *machine, pasted snippet) outcome {
	model := m.startModel(t, "/messages", speakAnthropic)
	m.export("ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=none")
	m.export("MCP_CONNECTION_NONBLOCKING=0", "ENABLE_TOOL_SEARCH=false") // so that the first request shows every tool
	m.paste(t, pasted)
	return model.after(m.run(t, `claude --print 'How deep is the queue?' --allowedTools mcp__spanglass__`+toolName+` </dev/null`))
}
