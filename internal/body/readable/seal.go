package readable

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/mqrescue/mqrescue/internal/parallel"
)

var (
	errNoWayBack   = errors.New("the body cannot be written back as it was stored")
	errNotEncoding = errors.New("the new text has a character that the body's code page lacks")
)

// Seal is the way back from [Decoder.Open]: it returns the body that opens to data, stored as c was.
// The encoding, byte-order mark and padding stay, and only compression may choose other bytes.
func (c Content) Seal(data []byte) (body []byte, err error) {
	if c.Fault != nil {
		return nil, c.Fault
	}
	if c.Kind == Zip || c.Kind == Scalar {
		return nil, errNoWayBack
	}
	if body, err = c.encoded(data); err != nil {
		return nil, err
	}
	for _, l := range slices.Backward(c.layers) {
		if body, err = l.pack(body); err != nil {
			return nil, err
		}
	}
	return body, nil
}

// encoded puts data between the mark and the padding of c.
func (c Content) encoded(data []byte) (_ []byte, err error) {
	old := c.Data
	if c.encode != nil {
		if data, err = c.encode(data); err != nil {
			return nil, errNotEncoding
		}
		old, _ = c.encode(old) // What fails here is not found below.
	}
	mark, rest := c.unpacked[:c.mark], c.unpacked[c.mark:]
	padding, found := bytes.CutPrefix(rest, old)
	if !found || len(bytes.TrimLeft(padding, "\x00")) > 0 {
		return nil, errNoWayBack
	}
	if len(mark)+len(padding) == 0 {
		return data, nil
	}
	return slices.Concat(mark, data, padding), nil
}

// packers keeps compressors, each of which takes about a megabyte to set up.
var packers parallel.Pool[packer]

type packer struct {
	gzip    *gzip.Writer
	zlib    *zlib.Writer
	deflate *flate.Writer
}

type resettable interface {
	io.WriteCloser
	Reset(io.Writer)
}

func (p *packer) writer(m method) resettable {
	if p.gzip == nil {
		p.gzip, p.zlib = gzip.NewWriter(nil), zlib.NewWriter(nil)
		p.deflate, _ = flate.NewWriter(nil, flate.DefaultCompression) // The level is valid.
	}
	switch m {
	case gzipped:
		return p.gzip
	case zlibbed:
		return p.zlib
	default:
		return p.deflate
	}
}

func (l layer) pack(plain []byte) ([]byte, error) {
	if l.method == zipped {
		return l.zip(plain)
	}
	p := packers.Get()
	defer packers.Put(p, 0)
	var out bytes.Buffer
	w := p.writer(l.method)
	w.Reset(&out)
	_, err := w.Write(plain)
	if err = errors.Join(err, w.Close()); err != nil || !l.prefixed {
		return out.Bytes(), err
	}
	// The length is that of the content or of the stream, in either byte order.
	for _, order := range [...]binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, sizes := range [...][2]int{{l.size, len(plain)}, {len(l.stored) - lengthSize, out.Len()}} {
			if bytes.HasPrefix(l.stored, order.AppendUint32(nil, uint32(sizes[0]))) {
				return append(order.AppendUint32(nil, uint32(sizes[1])), out.Bytes()...), nil
			}
		}
	}
	return nil, errNoWayBack
}

// zip gives the archive's one file new content, and keeps its name, its time and any folders.
func (l layer) zip(plain []byte) ([]byte, error) {
	old, err := openZip(l.stored)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range old.File {
		header := f.FileHeader
		header.Extra = nil // It may state the old sizes.
		file, err := w.CreateHeader(&header)
		if err == nil && !f.FileInfo().IsDir() {
			_, err = file.Write(plain)
		}
		if err != nil {
			return nil, err
		}
	}
	err = errors.Join(w.SetComment(old.Comment), w.Close())
	return out.Bytes(), err
}
