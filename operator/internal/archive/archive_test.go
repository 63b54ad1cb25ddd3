package archive

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc64"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

var end = binary.LittleEndian.AppendUint32(nil, terminator)

func documents(texts ...string) (all []byte) {
	for _, text := range texts {
		var raw bson.Raw
		if err := bson.UnmarshalExtJSON([]byte(text), false, &raw); err != nil {
			panic(fmt.Sprint(text, err))
		}
		all = append(all, raw...)
	}
	return all
}

func prelude(collections ...string) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint32(nil, magic), documents(`{"version":"0.1"}`), documents(collections...), end)
}

func block(h header, body []byte) []byte {
	raw, _ := bson.Marshal(h)
	return slices.Concat(raw, body, end)
}

// collection returns a block for each body, and the one that ends them.
func collection(database, name string, bodies ...[]byte) (all []byte) {
	for _, body := range bodies {
		all = append(all, block(header{Database: database, Collection: name}, body)...)
	}
	sum := crc64.Checksum(slices.Concat(bodies...), crc64.MakeTable(crc64.ECMA))
	return append(all, block(header{database, name, true, int64(sum)}, nil)...)
}

func entry(op, namespace, body string) string {
	return fmt.Sprintf(`{"ts":{"$timestamp":{"t":100,"i":1}},"v":2,"op":%q,"ns":%q,"o":%s}`, op, namespace, body)
}

func filtered(t *testing.T, archive []byte) []byte {
	var out bytes.Buffer
	at, err := Filter(&out, bytes.NewReader(archive))
	require.NoError(t, err)
	require.Equal(t, time.Unix(100, 0).UTC(), at)
	return out.Bytes()
}

func TestAccountsAreLeftOutOfTheDumpAndItsOplog(t *testing.T) {
	const orders, lookalike = `{"db":"app","collection":"orders"}`, `{"db":"administration","collection":"x"}`
	data := collection("app", "orders", documents(`{"_id":1}`, `{"_id":2}`))
	write, password := entry("i", "app.orders", `{"_id":3}`), entry("u", "admin.system.users", `{"credentials":"x"}`)
	batch := func(ops string) string { return entry("c", "admin.$cmd", `{"applyOps":[`+ops+`],"count":2}`) }
	commit, other := entry("c", "admin.$cmd", `{"commitTransaction":1}`), entry("i", "administration.x", `{"applyOps":1}`)

	got := filtered(t, slices.Concat(
		prelude(`{"db":"admin","collection":"system.users"}`, orders, `{"db":"config","collection":"settings"}`, lookalike),
		collection("admin", "system.users", documents(`{"user":"app"}`)), data, collection("config", "settings"),
		collection("", "oplog", documents(password, write, batch(password+","+write), batch(password), commit, other,
			entry("c", "admin.$cmd", `{"create":"system.roles"}`))),
	))
	require.Equal(t, slices.Concat(
		prelude(orders, lookalike), data, collection("", "oplog", documents(write, batch(write), batch(""), commit, other), nil),
	), got)
}

func TestValidationIsOffWhileWritesAreReplayed(t *testing.T) {
	start := prelude(
		`{"db":"app","collection":"v","metadata":"{\"options\":{\"validator\":{\"a\":1},\"validationLevel\":\"moderate\"}}"}`,
		`{"db":"app","collection":"idle","metadata":"{\"options\":{\"validator\":{\"a\":1}}}"}`,
	)
	command := func(body string) string { return entry("c", "app.$cmd", body) }
	level := func(name, level string) string {
		return command(fmt.Sprintf(`{"collMod":%q,"validationLevel":%q}`, name, level))
	}
	v, w, plain := entry("i", "app.v", `{}`), entry("u", "app.w", `{}`), entry("i", "app.plain", `{}`)
	batch, create, drop := entry("c", "admin.$cmd", `{"applyOps":[`+v+`]}`), command(`{"create":"w","validator":{"b":1}}`), command(`{"drop":"w"}`)
	for name, c := range map[string]struct{ in, out, last []string }{
		"writes":        {[]string{plain, v, v}, []string{plain, level("v", "off"), v, v}, []string{level("v", "moderate")}},
		"a transaction": {[]string{batch}, []string{level("v", "off"), batch}, []string{level("v", "moderate")}},
		"a new level": {
			[]string{v, level("v", "strict"), v},
			[]string{level("v", "off"), v, level("v", "moderate"), level("v", "strict"), level("v", "off"), v}, []string{level("v", "strict")},
		},
		"a collection that comes and goes": {[]string{create, w, drop}, []string{create, level("w", "off"), w, level("w", "strict"), drop}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := filtered(t, slices.Concat(start, collection("", "oplog", documents(c.in...))))
			require.Equal(t, slices.Concat(start, collection("", "oplog", documents(c.out...), documents(c.last...))), got)
		})
	}
}

func TestAnArchiveThatIsCutShortOrForeignIsAnError(t *testing.T) {
	whole := slices.Concat(prelude(), collection("admin", "x", documents(`{}`)), collection("app", "x", documents(`{"_id":1}`)),
		collection("", "oplog", documents(entry("n", "", `{}`))))
	filtered(t, whole)
	for n := range whole {
		_, err := Filter(io.Discard, bytes.NewReader(whole[:n]))
		require.Error(t, err, "cut at %d", n)
	}
	_, err := Filter(io.Discard, bytes.NewReader([]byte("something else")))
	require.ErrorContains(t, err, "does not begin as an archive does")
	_, err = Filter(io.Discard, bytes.NewReader(append(prelude(), 0, 0, 0, 0x7f)))
	require.ErrorContains(t, err, "claims to have")
}

func TestWhatIsAllocatedDoesNotGrowWithTheData(t *testing.T) {
	mebibyte := block(header{Database: "app", Collection: "x"}, documents(`{"x":"`+string(bytes.Repeat([]byte("x"), 1<<20))+`"}`))
	parts := []io.Reader{bytes.NewReader(prelude())}
	for range 256 {
		parts = append(parts, bytes.NewReader(mebibyte))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Filter(io.Discard, io.MultiReader(append(parts, bytes.NewReader(collection("", "oplog")))...))
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20))
}
