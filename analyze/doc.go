// Package analyze answers questions about messages without changing them:
// where they were going ([Analyzer]), which of them hold a string, and how two
// sets of them differ.
package analyze
