package dist_test

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/spanglass/dev/dist"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// lacking is a worker that could not be had.
var lacking = dist.Target{Program: "monty", OS: "darwin", Arch: "amd64"}

// pack writes a whole release in which each executable is its target's name, as compiling them all takes minutes.
func pack(t *testing.T) (dir string) {
	dir = t.TempDir()
	release := must(dist.Plan(dist.Options{Source: "../..", Out: dir, Version: "v1.2.3", BaseURL: "https://files.test/v1/"}))(t)
	executables := map[dist.Target][]byte{}
	for _, target := range release.Targets {
		executables[target] = []byte(target.Program + " " + target.OS + " " + target.Arch)
		if worker, needed := target.Worker(); needed && worker != lacking {
			executables[worker] = []byte("worker " + worker.OS + " " + worker.Arch)
		}
	}
	must(release.Write(executables))(t)
	return dir
}

func TestAReleaseHoldsEachProgramForEachPlatform(t *testing.T) {
	dir := pack(t)
	for _, test := range []struct{ file, member, want string }{
		{"spanglass_1.2.3_linux_arm64.tar.gz", "spanglass", "spanglass linux arm64"},
		{"spanglass_1.2.3_linux_arm64.tar.gz", "monty", "worker linux arm64"},
		{"spanglass_1.2.3_darwin_arm64.tar.gz", "monty", "worker darwin arm64"},
		{"spanglass_1.2.3_darwin_amd64.tar.gz", "spanglass", "spanglass darwin amd64"},
		{"spanglass-mcp_1.2.3_darwin_arm64.tar.gz", "spanglass-mcp", "spanglass-mcp darwin arm64"},
		{"spanglass-tunnel_1.2.3_linux_arm64.tar.gz", "spanglass-tunnel", "spanglass-tunnel linux arm64"},
		{"spanglass-mcp-1.2.3.tgz", "package/bin/linux-x64/spanglass-mcp", "spanglass-mcp linux amd64"},
		{"spanglass-mcp-1.2.3.tgz", "package/bin/win32-arm64/spanglass-mcp.exe", "spanglass-mcp windows arm64"},
		{"spanglass-mcp-1.2.3-darwin-x64.tgz", "package/bin/darwin-x64/spanglass-mcp", "spanglass-mcp darwin amd64"},
	} {
		got := must(exec.Command("tar", "-xzOf", filepath.Join(dir, test.file), test.member).Output())(t) //nolint:gosec // our own files
		if string(got) != test.want {
			t.Errorf("%s in %s is %q, want %q", test.member, test.file, got, test.want)
		}
	}
	zipped := must(zip.OpenReader(filepath.Join(dir, "spanglass-mcp_1.2.3_windows_amd64.zip")))(t)
	defer zipped.Close()
	if got := must(fs.ReadFile(zipped, "spanglass-mcp.exe"))(t); string(got) != "spanglass-mcp windows amd64" {
		t.Errorf("the zip holds %q", got)
	}
}

func TestOnlyAServerComesWithTheWorkerAndItsLicence(t *testing.T) {
	dir := pack(t)
	for file, want := range map[string]string{
		"spanglass_1.2.3_linux_amd64.tar.gz":        "spanglass\nmonty\nmonty.LICENSE\n",
		"spanglass_1.2.3_darwin_amd64.tar.gz":       "spanglass\n",
		"spanglass-tunnel_1.2.3_linux_amd64.tar.gz": "spanglass-tunnel\n",
	} {
		got := must(exec.Command("tar", "-tzf", filepath.Join(dir, file)).Output())(t) //nolint:gosec // our own files
		if string(got) != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
}

func TestChecksumsCoverEveryFileAndRepeatFromRunToRun(t *testing.T) {
	files := os.DirFS(pack(t))
	names, want := must(fs.Glob(files, "spanglass*"))(t), ""
	for _, name := range names {
		want += fmt.Sprintf("%x  %s\n", sha256.Sum256(must(fs.ReadFile(files, name))(t)), name)
	}
	if servers, shims, tunnels, npm, formula := 4, 6, 6, 7, 1; len(names) != servers+shims+tunnels+npm+formula {
		t.Errorf("the release has %q", names)
	}
	for _, release := range []fs.FS{files, os.DirFS(pack(t))} {
		if got := must(fs.ReadFile(release, "SHA256SUMS"))(t); string(got) != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestTheFormulaGivesEachPlatformItsOwnArchiveAndChecksum(t *testing.T) {
	files := os.DirFS(pack(t))
	formula := must(fs.ReadFile(files, "spanglass-mcp.rb"))(t)
	for platform, blocks := range map[string][2]string{
		"darwin_amd64": {"macos", "intel"}, "darwin_arm64": {"macos", "arm"},
		"linux_amd64": {"linux", "intel"}, "linux_arm64": {"linux", "arm"},
	} {
		name := "spanglass-mcp_1.2.3_" + platform + ".tar.gz"
		want := fmt.Sprintf(`\n  on_%s do\n(    .*\n)*    on_%s do\n +url "https://files.test/v1/%s"\n +sha256 "%x"\n`,
			blocks[0], blocks[1], name, sha256.Sum256(must(fs.ReadFile(files, name))(t)))
		if !regexp.MustCompile(want).Match(formula) {
			t.Errorf("%s is not in its place in\n%s", name, formula)
		}
	}
}

func TestWhatGitDescribesBecomesAVersionThatNPMTakes(t *testing.T) {
	for given, want := range map[string]string{
		"1.2.3": "1.2.3", "v1.2.3-4-g0abc123-dirty": "1.2.3-4-g0abc123-dirty", "0123456": "0.0.0-g0123456",
	} {
		if got := must(dist.Plan(dist.Options{Version: given}))(t).Version; got != want {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
	}
}

func TestBadOptionsAreRefusedBeforeAnythingIsBuilt(t *testing.T) {
	for want, options := range map[string]dist.Options{
		"set VERSION":             {Version: "latest"},
		`no platform "linux/x64"`: {Version: "1.0.0", Platforms: "linux/arm64,linux/x64"},
		`no program "shim"`:       {Version: "1.0.0", Programs: "shim"},
		"nothing to make":         {Version: "1.0.0", Programs: "spanglass", Platforms: "windows/amd64"},
		"is not a URL":            {Version: "1.0.0", BaseURL: "files.test"},
	} {
		if _, err := dist.Plan(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", options, err, want)
		}
	}
}
