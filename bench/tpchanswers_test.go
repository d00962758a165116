package main

import "testing"

func TestTPCHAnswersAreCompared(t *testing.T) {
	strides := keyStrides{"orderkey": 100}
	for _, test := range []struct {
		query, got, want string
		same             bool
	}{
		{"q01", "a,b\n1.50,x\n", "n,s\n\"1.50\",x\n", true},
		{"q01", "a\n5269111111111.000001\n", "a\n5269111111111.000002\n", false},
		{"q01", "a\n0.050081\n", "avg_disc\n0.0500813390\n", true},
		{"q01", "a\n0.050083\n", "avg_disc\n0.0500813390\n", false},
		{"q01", "a\n1\n2\n", "a\n2\n1\n", false},
		{"q01", "a\n1\n", "a\n1\n2\n", false},
		{"q17", "a\n\n", "a\n\"\"\n", true},
		{"q17", "a\n", "a\n\n", false},
		{"q17", "", "a\n", false},
		{"q03", "a\n307\n7\n", "l_orderkey\n7\n107\n", true},
		{"q03", "a\n308\n", "l_orderkey\n7\n", false},
		{"q03", "a\n7\n7\n", "l_orderkey\n7\n107\n", false},
		{"q02", "a\n307\n", "l_orderkey\n7\n", false},
	} {
		if err := strides.compare(test.query, test.got, test.want); (err == nil) != test.same {
			t.Errorf("%s: %q against %q gave %v", test.query, test.got, test.want, err)
		}
	}
}
