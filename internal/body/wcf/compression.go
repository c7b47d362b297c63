package wcf

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// compression is the suffix that names a method in a content type.
type compression string

const (
	compressionNone    compression = ""
	compressionGzip    compression = "+gzip"
	compressionDeflate compression = "+deflate"
)

// inflater decompresses the envelopes of one body into one bounded buffer.
type inflater struct {
	out     bytes.Buffer
	source  bytes.Reader
	limited io.LimitedReader
	gzip    *gzip.Reader
	deflate io.Reader
}

func (z *inflater) reset() { z.out.Reset() }

// inflate returns what it could decompress, also when it fails.
func (z *inflater) inflate(method compression, data []byte) ([]byte, error) {
	start := z.out.Len()
	z.source.Reset(data)
	reader, err := z.open(method)
	if err == nil {
		z.limited = io.LimitedReader{R: reader, N: int64(maxDecodedSize - start + 1)}
		_, err = z.out.ReadFrom(&z.limited)
	}
	plain := z.out.Bytes()[start:]
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return plain, errTruncated
	case err != nil:
		return plain, errCompression
	case z.out.Len() > maxDecodedSize:
		return plain, errTooLarge
	case z.source.Len() > 0:
		return plain, errTrailing
	}
	return plain, nil
}

func (z *inflater) open(method compression) (io.Reader, error) {
	if method == compressionGzip {
		if z.gzip == nil {
			z.gzip = new(gzip.Reader)
		}
		return z.gzip, z.gzip.Reset(&z.source)
	}
	if reader, ok := z.deflate.(flate.Resetter); ok {
		return z.deflate, reader.Reset(&z.source, nil)
	}
	z.deflate = flate.NewReader(&z.source)
	return z.deflate, nil
}

// deflater keeps its compressors, which are costly to make.
type deflater struct {
	gzip    *gzip.Writer
	deflate *flate.Writer
}

type resettableWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func (z *deflater) compress(method compression, plain []byte) ([]byte, error) {
	writer, err := z.writer(method)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	writer.Reset(&out)
	_, err = writer.Write(plain)
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}

func (z *deflater) writer(method compression) (writer resettableWriter, err error) {
	if method == compressionGzip {
		if z.gzip == nil {
			z.gzip = gzip.NewWriter(nil)
		}
		return z.gzip, nil
	}
	if z.deflate == nil {
		z.deflate, err = flate.NewWriter(nil, flate.DefaultCompression)
	}
	return z.deflate, err
}
