// Package winetest drives the real mqrescue.exe under Wine, against the
// stand-in mqrt.dll in internal/live/mqrt/testdata. It holds only tests, which
// "task test:windows" runs. They show nothing about a real MSMQ service.
package winetest
