package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const password = `p@ss w/rd+"<é😀>?\~~~9`

func setOf(t testing.TB, name, value string) *Set {
	t.Helper()
	var set Set
	require.NoError(t, set.Add(name, []byte(value)))
	return &set
}

func redact(t *testing.T, set *Set, log string) (string, []Finding) {
	t.Helper()
	var out strings.Builder
	findings, err := set.Redact(&out, strings.NewReader(log))
	require.NoError(t, err)
	return out.String(), findings
}

func std(s string) string     { return base64.StdEncoding.EncodeToString([]byte(s)) }
func urlSafe(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
func userinfo(s string) string {
	return strings.TrimPrefix(url.UserPassword("", s).String(), ":")
}

func lowerHex(s string) string {
	return regexp.MustCompile(`%..`).ReplaceAllStringFunc(s, strings.ToLower)
}

func inJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted[1 : len(quoted)-1])
}

func wrap(s string, width int) string {
	return string(bytes.Join(slices.Collect(slices.Chunk([]byte(s), width)), newline))
}

func randomBytes(rng *rand.Rand, n int) string {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return string(data)
}

func TestEncodings(t *testing.T) {
	for name, tc := range map[string]struct{ text, encoding string }{
		"raw":                {password, "raw"},
		"base64":             {std(password), "base64"},
		"base64 after one":   {std("a" + password + "tail"), "base64"},
		"base64 after two":   {std("ab" + password + "tail"), "base64"},
		"URL alphabet":       {urlSafe("user:" + password), "base64"},
		"query":              {url.QueryEscape(password), "url"},
		"query, lower case":  {lowerHex(url.QueryEscape(password)), "url"},
		"path":               {url.PathEscape(password), "url"},
		"userinfo":           {userinfo(password), "url"},
		"JSON":               {inJSON(password), "json"},
		"JSON, ASCII only":   {`p@ss w\/rd+\"<\u00E9\ud83d\ude00>?\\~~~9`, "json"},
		"JSON twice":         {inJSON(inJSON(password)), "json+json"},
		"base64 in a query":  {url.QueryEscape(std(password)), "base64+url"},
		"URL-encoded twice":  {url.QueryEscape(userinfo(password)), "url+url"},
		"JSON inside of URL": {url.PathEscape(inJSON(password)), "json+url"},
	} {
		t.Run(name, func(t *testing.T) {
			out, findings := redact(t, setOf(t, "app", password+"\n"), "first\n100% a\\tb \""+tc.text+"\" end\nlast")
			assert.Equal(t, []Finding{{Secret: "app", Encoding: tc.encoding, Line: 2}}, findings)
			assert.Equal(t, "first\n100% a\\tb \"[REDACTED]\" end\nlast", out)
		})
	}
}

func TestCleanLogIsCopiedUnchanged(t *testing.T) {
	log := "\xff\x00 %zz %4 \\u12 \\ud83d \r\n" + password[:len(password)-1] + "\n" + std(password[3:]) + "\n\\"
	for _, set := range []*Set{{}, setOf(t, "app", password)} {
		out, findings := redact(t, set, log)
		assert.Empty(t, findings)
		assert.Equal(t, log, out)
	}
}

func TestAddRefusesWithoutNamingTheValue(t *testing.T) {
	var set Set
	err := set.Add("pin", []byte(" hunter2\n"))
	require.ErrorContains(t, err, "secret pin is shorter than 8 bytes")
	assert.NotContains(t, err.Error(), "hunter2")
	require.ErrorContains(t, set.Add("dump", make([]byte, maxLength+1)), "at most")
}

func TestKeyfile(t *testing.T) {
	oneLine := std(randomBytes(rand.New(rand.NewPCG(1, 1)), 756))
	lines := strings.Split(wrap(oneLine, 64), "\n")
	set := setOf(t, "keyfile", strings.Join(lines, "\n")+"\nend\n")
	for _, line := range lines {
		assert.Equal(t, "got [REDACTED].", set.RedactString("got "+line+"."))
	}
	assert.Equal(t, "the end", set.RedactString("the end"), "a short line is no leak")
	assert.Equal(t, "[REDACTED]...", setOf(t, "keyfile", oneLine).RedactString(oneLine[:100]+"..."))
}

func TestValueOfShortLines(t *testing.T) {
	out, findings := redact(t, setOf(t, "s", "abc\ndef\nghi"), "\nx abc\ndef\nghi y\nabc\\ndef\\nghi")
	assert.Equal(t, []Finding{{"s", "raw", 2}, {"s", "json", 5}}, findings)
	assert.Equal(t, "\nx [REDACTED]\n\n y\n[REDACTED]", out)
}

func TestWrappedBase64(t *testing.T) {
	out, findings := redact(t, setOf(t, "app", password), wrap(std(strings.Repeat("x", 50)+password), 76)+" end")
	assert.Equal(t, []Finding{{"app", "base64", 1}}, findings)
	assert.Equal(t, "[REDACTED]\n end", out)
}

func TestOverlappingSecretsAreBothReported(t *testing.T) {
	set := setOf(t, "a", "0123456789")
	require.NoError(t, set.Add("b", []byte("56789abcde")))
	out, findings := redact(t, set, "<0123456789abcde>")
	assert.Equal(t, []Finding{{"a", "raw", 1}, {"b", "raw", 1}}, findings)
	assert.Equal(t, "<[REDACTED]>", out)
}

func TestFindingsAreBoundedAndRedactionIsNot(t *testing.T) {
	out, findings := redact(t, setOf(t, "app", password), strings.Repeat(password+"\n", 500))
	assert.Len(t, findings, maxFindings)
	assert.Equal(t, strings.Repeat("[REDACTED]\n", 500), out)
}

func TestReadErrorIsReturnedWithWhatWasFound(t *testing.T) {
	broken := errors.New("broken")
	findings, err := setOf(t, "app", password).Scan(io.MultiReader(strings.NewReader(password), iotest.ErrReader(broken)))
	require.ErrorIs(t, err, broken)
	assert.Len(t, findings, 1)
}

func TestSetGrowsWhileInUse(t *testing.T) {
	var set Set
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			value := fmt.Sprintf("secret-value-%d", i)
			assert.NoError(t, set.Add("rotated", []byte(value)))
			assert.Equal(t, Marker, set.RedactString(value))
		})
	}
	group.Wait()
}

func TestLeakAcrossEveryBlockBorder(t *testing.T) {
	const block = 16 << 10
	set, leak := setOf(t, "app", password), url.QueryEscape(password)
	tail := strings.Repeat(".", set.reach()+block)
	for before := block - len(leak) - 1; before <= block+1; before++ {
		head := "\n" + strings.Repeat(".", before-1)
		var out strings.Builder
		findings, err := set.redact(&out, strings.NewReader(head+leak+tail), block)
		require.NoError(t, err)
		require.Equal(t, []Finding{{"app", "url", 2}}, findings, "at offset %d", before)
		require.True(t, out.String() == head+Marker+tail, "at offset %d", before)
	}
}

func TestRandomLeaksAreFoundAndNothingElseChanges(t *testing.T) {
	alphabet := []rune(`abcdefXYZ0189 +/%&=?#:@"\<>'-_~.é€😀`)
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 0))
		embedded := func(encode func(string) string) func(string) string {
			return func(s string) string {
				return encode(randomBytes(rng, rng.IntN(9)) + s + randomBytes(rng, rng.IntN(9)))
			}
		}
		encoders := []func(string) string{
			strings.Clone, embedded(std), embedded(urlSafe), url.QueryEscape, url.PathEscape, userinfo, inJSON,
			func(s string) string { return lowerHex(url.QueryEscape(s)) },
			func(s string) string { return inJSON(userinfo(s)) },
		}
		var set Set
		var log, want strings.Builder
		var leaks []string
		for line := 1; line <= 2000; line++ {
			noise := fmt.Sprintf(`{"t":"07:00+00:00","msg":"a \"b\" %%2F %s","v":"`, std(randomBytes(rng, 30)))
			leak, replacement := "", ""
			if rng.IntN(10) == 0 {
				value := []rune("k")
				for range 6 + rng.IntN(30) {
					value = append(value, alphabet[rng.IntN(len(alphabet))])
				}
				secret := string(value) + "z"
				require.NoError(t, set.Add(fmt.Sprint(line), []byte(secret)))
				leak, replacement = encoders[rng.IntN(len(encoders))](secret), Marker
				leaks = append(leaks, fmt.Sprintf("%d on %d", line, line))
			}
			log.WriteString(noise + leak + "\"}\n")
			want.WriteString(noise + replacement + "\"}\n")
		}
		var out strings.Builder
		findings, err := set.redact(&out, iotest.HalfReader(strings.NewReader(log.String())), 20000+rng.IntN(20000))
		require.NoError(t, err)
		var found []string
		for _, f := range findings {
			found = append(found, fmt.Sprintf("%s on %d", f.Secret, f.Line))
		}
		require.Equal(t, leaks, found, "seed %d", seed)
		require.Equal(t, want.String(), out.String(), "seed %d", seed)
	}
}

func BenchmarkScan(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	var set Set
	for i := range 200 {
		require.NoError(b, set.Add(fmt.Sprint(i), []byte(wrap(std(randomBytes(rng, 756)), 64))))
	}
	plain := `{"t":{"$date":"2026-01-01T07:00:00.000+00:00"},"s":"I","c":"NETWORK","msg":"Connection accepted","attr":{"remote":"10.1.0.4:5120"}}` + "\n"
	log := strings.Repeat(strings.Repeat(plain, 9)+strings.Replace(plain, "accepted", `\"ended\"`, 1), 10000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		_, err := set.Scan(strings.NewReader(log))
		require.NoError(b, err)
	}
}
