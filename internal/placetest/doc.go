// Package placetest tests placement on real clusters, through the offered API.
// It has no code but its tests.
package placetest
