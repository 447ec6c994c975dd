// Package connect shows how to point an MCP client at Spanglass, and watches for its first call.
package connect

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// snippet is what to paste for one client, and where. make check-clients runs them in the real clients.
type snippet struct {
	client, where, text string
}

// server is an entry of a client's configuration, for a URL or for a program.
type server struct {
	Type      string            `json:"type,omitempty"`
	URL       string            `json:"url,omitempty"`
	ServerURL string            `json:"serverUrl,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	OAuth     map[string]bool   `json:"oauth,omitempty"`
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
}

// snippets use the token if there is one. Otherwise the client opens a browser to sign in.
func snippets(endpoint, token string) []snippet {
	var headers map[string]string
	headerFlag := ""
	if token != "" {
		headers = map[string]string{"Authorization": "Bearer " + token}
		headerFlag = fmt.Sprintf(" --header %q", "Authorization: Bearer "+token)
	}
	typed := server{Type: "http", URL: endpoint, Headers: headers}
	return []snippet{
		claudeCode(endpoint, headerFlag),
		{"Cursor", "Add this to ~/.cursor/mcp.json.", config("mcpServers", server{URL: endpoint, Headers: headers})},
		{"VS Code", "Add this to your user mcp.json.", config("servers", typed)},
		{"Windsurf", "Add this to mcp_config.json.", config("mcpServers", server{ServerURL: endpoint, Headers: headers})},
		codex(endpoint, token),
		gemini(typed),
		{
			"Inspector", "Run this in a terminal to list the tools.",
			"npx @modelcontextprotocol/inspector --cli " + endpoint + " --method tools/list" + headerFlag,
		},
		mcpRemote(endpoint, token),
		other(endpoint, token),
	}
}

func claudeCode(endpoint, headerFlag string) snippet {
	where := "Run this in a terminal."
	if headerFlag == "" {
		where = "Run this in a terminal, and then: claude mcp login spanglass"
	}
	return snippet{"Claude Code", where, "claude mcp add --transport http spanglass " + endpoint + headerFlag}
}

func codex(endpoint, token string) snippet {
	text := fmt.Sprintf("[mcp_servers.spanglass]\nurl = %q", endpoint)
	if token == "" {
		return snippet{"Codex", "Add this to ~/.codex/config.toml, and then run: codex mcp login spanglass", text}
	}
	return snippet{
		"Codex", "Add this to ~/.codex/config.toml, and set SPANGLASS_REFRESH_TOKEN to the token in your environment.",
		text + "\nbearer_token_env_var = \"SPANGLASS_REFRESH_TOKEN\"",
	}
}

func gemini(entry server) snippet {
	if entry.Headers == nil {
		entry.OAuth = map[string]bool{"enabled": true} // or it does not offer to sign in
	}
	return snippet{"Gemini CLI", "Add this to ~/.gemini/settings.json.", config("mcpServers", entry)}
}

func mcpRemote(endpoint, token string) snippet {
	entry := server{Command: "npx", Args: []string{"-y", "mcp-remote", endpoint}}
	if token != "" {
		// mcp-remote fills in the variable, so that the token is not in the list of processes. Some hosts split an
		// argument that has a space.
		entry.Args = append(entry.Args, "--header", "Authorization:${SPANGLASS_BEARER}")
		entry.Env = map[string]string{"SPANGLASS_BEARER": "Bearer " + token}
	}
	return snippet{"mcp-remote", "For a client that only starts local programs. It needs Node.", config("mcpServers", entry)}
}

func other(endpoint, token string) snippet {
	if token == "" {
		return snippet{"Other", "Give this URL to any client that speaks Streamable HTTP and OAuth, such as Claude Desktop.", endpoint}
	}
	settings := map[string]string{"SPANGLASS_URL": endpoint, "SPANGLASS_REFRESH_TOKEN": token}
	return snippet{
		"stdio", "For a client that only starts local programs. It needs spanglass-mcp, from whoever runs this server, on its PATH.",
		config("mcpServers", server{Command: "spanglass-mcp", Env: settings}),
	}
}

func config(list string, entry server) string {
	// Entries hold only strings and booleans, so this cannot fail.
	text, _ := json.Marshal(map[string]map[string]server{list: {"spanglass": entry}},
		json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return string(text)
}
