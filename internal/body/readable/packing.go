package readable

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/nrbf"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// method is a way of compressing a body.
type method string

const (
	gzipped  method = "gzip"
	zlibbed  method = "zlib"
	deflated method = "deflate"
	zipped   method = "ZIP"
)

// layer is one compression that [Decoder.Open] has undone.
type layer struct {
	method method
	stored []byte
	// size is that of what it held.
	size int
	// prefixed is set if stored begins with a length.
	prefixed bool
}

// File is one of the files of a body of the kind Zip.
type File struct {
	Name string
	Data []byte
}

// Limits on one body.
const (
	maxLayers       = 3
	maxUnpackedSize = 16 << 20
	maxFiles        = 256
)

var (
	// ErrClosed is the fault of a body that may be sound, but hides what it holds.
	ErrClosed = errors.New("the body is packed or locked in a way that cannot be opened here")

	errTooLarge = errors.New("the body decompresses to more than 16 MiB")
)

func (m method) damaged() error {
	return errors.New("the " + string(m) + " stream is damaged or cut short")
}

const (
	// GzipSignature begins every gzip stream.
	GzipSignature = "\x1f\x8b\x08"
	zipSignature  = "PK\x03\x04"
	// lengthSize is that of the length which applications often write before a compressed stream.
	lengthSize = 4
)

// closedSignatures begin PDF, zstd, xz, 7-Zip, RAR, LZ4, Snappy and cabinet files, and what OpenSSL has encrypted.
var closedSignatures = []string{
	"%PDF-", "\x28\xb5\x2f\xfd", "\xfd7zXZ\x00", "7z\xbc\xaf\x27\x1c", "Rar!\x1a\x07",
	"\x04\x22\x4d\x18", "\xff\x06\x00\x00sNaPpY", "MSCF\x00\x00\x00\x00", "Salted__",
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

func isClosed(data []byte) bool {
	// The fourth byte of bzip2 is its level. LZMA goes on with the size of its dictionary, a power of two.
	return hasPrefix(data, "BZh") && len(data) > 4 && hasPrefix(data[4:], "1AY&SY") ||
		hasPrefix(data, "\x5d\x00\x00") && len(data) > 13 && bits.OnesCount32(binary.LittleEndian.Uint32(data[1:])) == 1 && data[13] == 0 ||
		slices.ContainsFunc(closedSignatures, func(signature string) bool { return hasPrefix(data, signature) })
}

// holdsCipherText tells XML Encryption, and the text forms of OpenPGP and CMS.
func holdsCipherText(c Content) bool {
	if c.Kind == XML {
		return bytes.Contains(c.Data, []byte("CipherValue>")) && bytes.Contains(c.Data, []byte("/xmlenc#"))
	}
	return c.Kind == PlainText && slices.ContainsFunc([]string{"PGP MESSAGE", "PKCS7", "CMS"}, func(label string) bool {
		return hasPrefix(c.Data, "-----BEGIN "+label)
	})
}

// gzipStart returns where the gzip stream of a body begins, or -1.
func gzipStart(data []byte) int {
	switch {
	case hasPrefix(data, GzipSignature):
		return 0
	case len(data) > lengthSize && hasPrefix(data[lengthSize:], GzipSignature):
		return lengthSize
	}
	return -1
}

func hasZlibHeader(data []byte) bool {
	const methodBits, deflate, dictionaryFlag = 0x8f, 8, 0x20
	return len(data) > 2 && data[0]&methodBits == deflate && data[1]&dictionaryFlag == 0 && binary.BigEndian.Uint16(data)%31 == 0
}

// seemsZlib tells the two headers that libraries mostly write, on something that is neither text nor a GUID.
func seemsZlib(data []byte) bool {
	return len(data) > 8 && len(data) != dotnet.GUIDSize && (hasPrefix(data, "\x78\x9c") || hasPrefix(data, "\x78\xda")) && !isText(data)
}

// HasSignature reports whether the first bytes of data are those of a binary format or of a packed body.
func HasSignature(data []byte) bool {
	return nrbf.IsStream(data) || wcf.IsFramed(data) || gzipStart(data) >= 0 || hasPrefix(data, zipSignature) || isClosed(data)
}

// BeginsUnsigned reports whether start begins a body in a format that has no signature: zlib, deflate or binary XML.
func (d *Decoder) BeginsUnsigned(start []byte) bool {
	u := &d.unpackers[0]
	u.out.Reset()
	m, _ := u.inflate(start) // The rest is missing.
	return m != "" && u.out.Len() > 0 || d.documents[0].xml.IsBinaryXML(start)
}

// unpacker undoes one layer. The zero value is ready.
type unpacker struct {
	source  bytes.Reader
	gzip    *gzip.Reader
	deflate io.ReadCloser
	out     bytes.Buffer
	xml     wcf.Walker
}

// unpack undoes a layer of c, and reports whether there was one.
func (u *unpacker) unpack(c *Content) bool {
	u.out.Reset()
	var m method
	var err error
	prefixed := gzipStart(c.Data) > 0
	switch data := c.Data; {
	case gzipStart(data) >= 0:
		m, err = gzipped, u.gunzip(data[gzipStart(data):])
	case hasPrefix(data, zipSignature):
		m = zipped
		c.Files, err = u.unzip(data)
	case isClosed(data):
		err = ErrClosed
	default:
		m, err = u.inflate(data)
		if m == "" {
			m = u.inflateAfterLength(data)
			prefixed = true
		}
		if m == "" {
			return false
		}
	}
	if err != nil && !errors.Is(err, errTooLarge) && !errors.Is(err, ErrClosed) {
		err = m.damaged()
	}
	if c.Fault == nil {
		c.Fault = err
	}
	switch {
	case len(c.Files) > 1:
		c.Kind = Zip
	case err != nil && u.out.Len() == 0:
		c.Kind, c.Files = Bytes, nil
	default:
		c.layers = append(c.layers, layer{m, c.Data, u.out.Len(), prefixed})
		c.Data, c.Files = u.out.Bytes(), nil
	}
	return true
}

// read keeps what it could read, also when it fails.
func (u *unpacker) read(plain io.Reader) error {
	_, err := u.out.ReadFrom(io.LimitReader(plain, int64(maxUnpackedSize-u.out.Len())))
	if err != nil || u.out.Len() < maxUnpackedSize {
		return err
	}
	if n, err := io.ReadFull(plain, make([]byte, 1)); n > 0 {
		return errTooLarge
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// hasRest reports whether more than padding is left of data, which the source reads.
func (u *unpacker) hasRest(data []byte) bool {
	return len(bytes.TrimLeft(data[len(data)-u.source.Len():], "\x00")) > 0
}

func (u *unpacker) gunzip(data []byte) error {
	if u.gzip == nil {
		u.gzip = new(gzip.Reader)
	}
	u.source.Reset(data)
	for u.hasRest(data) {
		if err := u.gzip.Reset(&u.source); err != nil {
			return err
		}
		u.gzip.Multistream(false)
		if err := u.read(u.gzip); err != nil {
			return err
		}
	}
	return nil
}

var errTrailing = errors.New("other bytes follow the stream")

// inflate tries zlib and deflate, and returns no method if data is neither. They have no sure
// signature, so a stream must be whole, or else begin with something that chance does not spell.
func (u *unpacker) inflate(data []byte) (method, error) {
	if len(data) == 0 || nrbf.IsStream(data) || wcf.IsFramed(data) || isCleanText(head(data)) {
		return "", nil
	}
	if hasZlibHeader(data) {
		u.source.Reset(data)
		plain, _ := zlib.NewReader(&u.source) // It fails only on the header.
		if err := u.readAll(plain, data); err == nil || u.beginsDocument() || seemsZlib(data) {
			return zlibbed, err
		}
		u.out.Reset()
	}
	u.source.Reset(data)
	if u.deflate == nil {
		u.deflate = flate.NewReader(&u.source)
	} else {
		_ = u.deflate.(flate.Resetter).Reset(&u.source, nil) // It cannot fail.
	}
	const unlikelyByChance = 32
	err := u.readAll(u.deflate, data)
	if plain := u.out.Bytes(); u.beginsDocument() || err == nil && (len(data) >= unlikelyByChance && len(plain) >= unlikelyByChance || len(plain) > 2 && isNarrowOrWideText(plain)) {
		return deflated, err
	}
	return "", nil
}

// inflateAfterLength takes only a whole stream, behind its own length or that of its content.
func (u *unpacker) inflateAfterLength(data []byte) method {
	if len(data) <= lengthSize || data[0] != 0 && data[lengthSize-1] != 0 {
		return ""
	}
	u.out.Reset()
	m, err := u.inflate(data[lengthSize:])
	isLength := func(n uint32) bool { return int(n) == u.out.Len() || int(n) == len(data)-lengthSize }
	if err != nil || !isLength(binary.LittleEndian.Uint32(data)) && !isLength(binary.BigEndian.Uint32(data)) {
		return ""
	}
	return m
}

func (u *unpacker) readAll(plain io.Reader, data []byte) error {
	err := u.read(plain)
	if err == nil && u.hasRest(data) {
		return errTrailing
	}
	return err
}

// beginsDocument takes some different bytes, since a chance stream often repeats one.
func (u *unpacker) beginsDocument() bool {
	const enough = 12
	start := head(u.out.Bytes())
	if len(start) < enough || len(slices.Compact(slices.Sorted(slices.Values(start)))) < enough {
		return false
	}
	return HasSignature(start) || isNarrowOrWideText(start) || u.xml.IsBinaryXML(u.out.Bytes())
}

func isNarrowOrWideText(data []byte) bool {
	return isCleanText(data) || charset.Detect(data) != charset.UTF8 && isCleanText(charset.Detect(data).AppendDecoded(nil, data)) && bytes.Count(data, []byte{0}) > len(data)/4
}

// openZip passes over padding, of which the library allows only 64 KiB.
func openZip(data []byte) (*zip.Reader, error) {
	const endRecordSize = 22
	size := min(len(data), len(bytes.TrimRight(data, "\x00"))+endRecordSize)
	return zip.NewReader(bytes.NewReader(data), int64(size))
}

func (u *unpacker) unzip(data []byte) (files []File, fault error) {
	archive, err := openZip(data)
	if err != nil {
		return nil, err
	}
	var ends []int
	for _, f := range archive.File {
		if f.FileInfo().IsDir() {
			continue
		}
		if len(files) == maxFiles {
			fault = ErrClosed
			break
		}
		if err := u.readFile(f); fault == nil {
			fault = err
		}
		files, ends = append(files, File{Name: f.Name}), append(ends, u.out.Len())
	}
	start := 0
	for i, end := range ends {
		files[i].Data, start = u.out.Bytes()[start:end], end
	}
	return files, fault
}

func (u *unpacker) readFile(f *zip.File) error {
	const encryptedFlag = 1
	if f.Flags&encryptedFlag != 0 || f.Method != zip.Store && f.Method != zip.Deflate {
		return ErrClosed
	}
	plain, err := f.Open()
	if err != nil {
		return err
	}
	defer plain.Close()
	return u.read(plain)
}
