// Package analyze answers questions about messages without changing them:
// where they were going ([Analyzer]), and which of them hold a string ([Searcher]).
package analyze
