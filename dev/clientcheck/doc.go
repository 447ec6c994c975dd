// Package clientcheck runs real MCP clients against Spanglass, each from the snippet that the console shows for it.
//
// Every client starts with an empty home, environment and /run, in a network namespace whose loopback has only Spanglass and
// a stand-in for the client's model. It connects once with a token and once by signing in. Each time it must list every
// tool, and bring back a number that only this run's Prometheus holds.
//
// The clients are large, so their tests have the build tag "clients", and run only by make check-clients, as root on
// Linux. testdata pins their versions. SPANGLASS_CLIENTS_PATH names a folder whose programs are tried in their place.
package clientcheck
