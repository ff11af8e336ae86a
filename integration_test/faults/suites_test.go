//go:build faults

package faults

import (
	"testing"
	"time"
)

func TestOrderSurvivesFaults(t *testing.T) {
	start(t, plan{
		nodes: 1, flows: []flow{ordered}, messages: 12_000, duration: 30 * time.Second, faults: 5,
		kinds: []fault{killWorker, freezeWorker, stopWorker, restartServers, killServers},
	}).endure()
}

func TestClusterSurvivesFaults(t *testing.T) {
	kinds := []fault{killWorker, freezeWorker, stopWorker, cutWorker, killLeader, restartServers, rejoinServer, freezeServer, killMajority, killServers, fillStream, fillAccount}
	start(t, plan{nodes: 3, flows: allFlows, messages: 15_000, duration: 75 * time.Second, faults: len(kinds), kinds: kinds}).endure()
}

func TestDeliveryOutlivesTheStreamLeader(t *testing.T) {
	start(t, plan{nodes: 3, flows: allFlows, messages: 4_000, duration: 10 * time.Second, faults: 1, kinds: []fault{loseLeader}}).endure()
}

func TestSoakStaysLevel(t *testing.T) {
	start(t, plan{nodes: 3, flows: allFlows, messages: 6_000, duration: 30 * time.Second, storeEmpties: true}).soak()
}
