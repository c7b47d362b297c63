package main

import (
	"errors"
	"io"
)

// exportWebLogic is a placeholder.
func exportWebLogic(*app, io.Writer, *inputs) error { return errors.New("not built yet") }
