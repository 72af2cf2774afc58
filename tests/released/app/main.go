// An app that is built on the last release's Go client. It stops once the file "finish" exists.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	leasehold "leasehold/clients/go"
)

func main() {
	client, err := leasehold.New(leasehold.Options{Heartbeat: time.Second})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(client.Run(context.Background(), func(term context.Context) error {
		fmt.Println("leading")
		<-term.Done()
		fmt.Println("stopping")
		for _, err := os.Stat("finish"); err != nil; _, err = os.Stat("finish") {
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	}))
}
