//go:build !linux

package netns

import "errors"

func unshare() (*Network, error) { return nil, errors.New("only Linux has them") }
