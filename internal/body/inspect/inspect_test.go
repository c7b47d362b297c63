package inspect

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func readBody(t *testing.T, name string) []byte {
	t.Helper()
	body, err := os.ReadFile("../wcf/testdata/bodies/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func listed(r *Result) []string {
	var all []string
	for _, a := range r.Addresses {
		all = append(all, a.Field+" "+string(a.Value))
	}
	return all
}

func TestInspect(t *testing.T) {
	const uri = "net.msmq://192.0.2.11/private/claims10"
	var in Inspector
	got := in.Inspect("", readBody(t, "25-session-three.bin"), []byte(`{"rbs2-return-address":"q@h","rbs2-source-queue":"q@h"}`))
	if want := []string{"via " + uri, "to " + uri, "header q@h"}; !got.WCF || !slices.Equal(listed(got), want) {
		t.Errorf("sessiongram: %q", listed(got))
	}
	if got := in.Inspect("", readBody(t, "43-truncated.bin"), nil); got.Undecodable == "" || len(got.Addresses) != 2 {
		t.Errorf("truncated: %+v", got)
	}
	if got := in.Inspect("", nil, []byte(`{"rbs2-source-queue":"q@`)); got.WCF || got.Undecodable == "" {
		t.Errorf("damaged headers: %+v", got)
	}
	if got := in.Inspect("", []byte("cipher"), []byte(`{"rbs2-content-encryption":"rijndael"}`)); got.Undecodable == "" {
		t.Errorf("encrypted by Rebus: %+v", got)
	}
	if got := in.Inspect("", []byte("plain"), nil); got.WCF || got.Undecodable != "" || got.Action != nil || len(got.Addresses) != 0 {
		t.Errorf("plain text: %+v", got)
	}
}

func TestManyAddressesStayDistinct(t *testing.T) {
	var hops []string
	for i := range 100 {
		hops = append(hops, fmt.Sprintf("q%d@h", i%40))
	}
	var in Inspector
	for range 2 {
		if got := in.Inspect("", nil, []byte(`{"rbs2-itinerary":"`+strings.Join(hops, ";")+`"}`)); len(got.Addresses) != 40 {
			t.Errorf("got %q", listed(got))
		}
	}
}

func TestInspectDoesNotAllocate(t *testing.T) {
	var in Inspector
	body := readBody(t, "02-plain.bin")
	if n := testing.AllocsPerRun(10, func() { in.Inspect("", body, nil) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
