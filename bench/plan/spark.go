package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gamelan-dataflow/gamelan/bench/launch"
	"github.com/gamelan-dataflow/gamelan/bench/plan/cases"
	"github.com/gamelan-dataflow/gamelan/internal/sparkconnect"
)

// A sparkServer is up only for a series of cases that use it, since even an idle JVM takes time and memory.
type sparkServer struct {
	*launch.Process
	url    string
	loaded map[string]bool
}

func (s *site) startSpark(ctx context.Context) error {
	jars, _ := filepath.Glob(filepath.Join(s.Peers, "lib/python3*/site-packages/pyspark/jars")) // no match is the answer
	if _, err := exec.LookPath("java"); err != nil || len(jars) == 0 {
		return missingError("it needs Java, and Spark in " + s.Peers + ", where `make bench` installs it")
	}
	port, err := launch.FreePort()
	if err != nil {
		return err
	}
	log.Print("starting Spark")
	server, err := s.Serve(ctx, "env", "PEERS="+s.Peers, filepath.Join(s.scripts, "connect.sh"), s.Temp("spark-"+port), port)
	if err == nil {
		s.spark = &sparkServer{server, "sc://127.0.0.1:" + port, map[string]bool{}}
	}
	return err
}

func (s *site) stopSpark() {
	if s.spark != nil {
		s.spark.Stop()
		s.spark = nil
	}
}

// warmUps is how often a case is run on Spark with each forced pushdown, untimed. An existing cluster's JVM is warm.
// A new one speeds up for several runs, which would count against auto, since that is timed first.
const warmUps = 5

// loadSpark starts the server if need be, and makes it ready for a case.
func (s *site) loadSpark(ctx context.Context, k cases.Case, a cases.Args) (string, error) {
	if s.spark == nil {
		if err := s.startSpark(ctx); err != nil {
			return "", err
		}
	}
	a.URL = s.spark.url
	address, err := sparkconnect.Parse(a.URL)
	if err != nil {
		return "", err
	}
	session, err := sparkconnect.Open(ctx, address, s.Scratch, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	for _, t := range k.Tables {
		if s.spark.loaded[t.Name()] {
			continue
		}
		log.Printf("loading %s into Spark", t.Name())
		for _, statement := range t.Statements(k.Database, a) {
			if _, err := session.Texts(ctx, statement); err != nil {
				return "", fmt.Errorf("%s: %w", statement, err)
			}
		}
		s.spark.loaded[t.Name()] = true
	}
	for _, pushdown := range slices.Repeat([]string{"never", "always"}, warmUps) {
		if _, err := s.Output(ctx, append(jobCommand(s.program, a, ""), "--pushdown", pushdown)...); err != nil {
			return "", err
		}
	}
	return a.URL, nil
}
