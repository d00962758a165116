package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gamelan-dataflow/gamelan/internal/remote"
	"github.com/gamelan-dataflow/gamelan/internal/transport"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
)

type uiCommand struct {
	Cluster string `env:"GAMELAN_CLUSTER" placeholder:"FILE" help:"The cluster's cluster.json."`
	Report  string `xor:"token" placeholder:"FILE" help:"Show a file that --report wrote, instead of a cluster."`
	Listen  string `xor:"listen" placeholder:"ADDRESS" help:"Serve the page from this process until interrupted, at a loopback address such as :8080; it follows the leader."`
	Token   bool   `xor:"token,listen" help:"Print only the token of the masters' JSON API."`
}

func (c *uiCommand) Validate() error {
	if c.Cluster == "" && c.Report == "" {
		return errors.New("pass --cluster FILE or set GAMELAN_CLUSTER, or pass --report FILE")
	}
	if c.Listen == "" {
		return nil
	}
	address, err := transport.Resolve(c.Listen)
	if err == nil && !address.IP.IsLoopback() {
		err = fmt.Errorf("--listen %s is not a loopback address, and the page is plain HTTP: run `gamelan ui` where the browser is, or forward the port with ssh -L", c.Listen)
	}
	return err
}

func (c *uiCommand) Run(ctx context.Context) error {
	if c.Report != "" {
		config, err := ui.Saved(c.Report)
		if err != nil {
			return err
		}
		return c.serve(ctx, config)
	}
	return clusterFlag{Cluster: c.Cluster}.withClient(func(client *remote.Client) error {
		url, token, err := client.Page(ctx)
		switch {
		case err != nil:
		case c.Token:
			_, err = fmt.Println(token)
		case url != "" && c.Listen == "":
			_, err = fmt.Println(ui.Link(url, token))
		default:
			err = c.serve(ctx, ui.Config{Source: client.View()})
		}
		return err
	})
}

func (c *uiCommand) serve(ctx context.Context, config ui.Config) error {
	server, err := ui.Serve(c.Listen, config)
	if err != nil {
		return err
	}
	defer server.Close()
	if _, err := fmt.Println(server.URL); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Open that address in a browser. The page is served until you press Ctrl-C.")
	<-ctx.Done()
	return nil
}
