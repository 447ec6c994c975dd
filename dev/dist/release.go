package dist

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/template"
)

// Compile returns a target's executable: static, and with no path of this machine in it.
func (r *Release) Compile(ctx context.Context, target Target) ([]byte, error) {
	dir, err := os.MkdirTemp("", "spanglass-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	built := filepath.Join(dir, target.executable())
	linker := "-s -w -X example.com/spanglass/internal/version.release=" + r.Version
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags", linker, "-o", built, "./cmd/"+target.Program) //nolint:gosec // checked by Plan
	build.Dir = r.source
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+target.OS, "GOARCH="+target.Arch)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot build %s for %s/%s: %w\n%s", target.Program, target.OS, target.Arch, err, output)
	}
	return os.ReadFile(built) //nolint:gosec // in our own folder
}

// Write packs the executable of each target, and returns the paths of the files that it wrote.
// A server's archive also takes the executable of its Worker, if that is among them.
func (r *Release) Write(executables map[Target][]byte) ([]string, error) {
	files := map[string][]byte{}
	var shims []Target
	for _, target := range r.Targets {
		var err error
		if files[r.archiveName(target)], err = r.archive(target, executables); err != nil {
			return nil, err
		}
		if target.Program == shim {
			shims = append(shims, target)
		}
	}
	if err := r.addNPMPackages(files, shims, executables); err != nil {
		return nil, err
	}
	if err := r.addFormula(files, shims); err != nil {
		return nil, err
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sums = fmt.Appendf(sums, "%s  %s\n", checksum(files[name]), name)
	}
	files["SHA256SUMS"] = sums
	return r.save(files)
}

func (r *Release) archiveName(target Target) string {
	name := fmt.Sprintf("%s_%s_%s_%s", target.Program, r.Version, target.OS, target.Arch)
	if target.OS == "windows" {
		return name + ".zip"
	}
	return name + ".tar.gz"
}

func (r *Release) archive(target Target, executables map[Target][]byte) ([]byte, error) {
	program := member{target.executable(), 0o755, executables[target]}
	if target.OS == "windows" {
		return zipFile(program)
	}
	beside, needed := target.Worker()
	if !needed || executables[beside] == nil {
		return tarball(program)
	}
	const noticeName = worker + ".LICENSE"
	notice, err := os.ReadFile(filepath.Join(r.source, "deploy", noticeName))
	if err != nil {
		return nil, err
	}
	return tarball(program, member{worker, 0o755, executables[beside]}, member{noticeName, 0o644, notice})
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// render fills a template under deploy/.
func (r *Release) render(name string, values any) ([]byte, error) {
	parsed, err := template.ParseFiles(filepath.Join(r.source, "deploy", name))
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, values)
	return text.Bytes(), err
}

func (r *Release) save(files map[string][]byte) (paths []string, err error) {
	if err := os.MkdirAll(r.out, 0o755); err != nil { //nolint:gosec // a release is public
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(r.out, name)
		if err := os.WriteFile(path, files[name], 0o644); err != nil { //nolint:gosec // a release is public
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
