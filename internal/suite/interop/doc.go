// Package interop holds the tests that check mqrescue against other people's
// programs and files: .NET, Java, Python, tshark and the shared reference
// folder. They carry the build tag "interop"; run them with
// "task test:interop".
//
// The reference folder is $MQRESCUE_SHARED, by default "shared" beside the
// checkout. A test whose program or file is missing is skipped, or fails by
// name when CI=true.
package interop
