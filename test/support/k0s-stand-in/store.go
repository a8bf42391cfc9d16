package main

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
)

const databaseFile = dataDir + "/etcd/member/snap/db"

// store replicates the state among controllers. The first member that answers orders all changes, and nothing is
// read or written without a majority.
type store struct {
	address string
	peer    credentials
	saving  sync.Mutex
	leading sync.Mutex
}

var errNoQuorum = errors.New("etcdserver: request timed out")

func (st *store) load() (s state) {
	_ = json.Unmarshal(must(os.ReadFile(databaseFile)), &s)
	return s
}

func (st *store) save(s state) {
	st.saving.Lock()
	defer st.saving.Unlock()
	if !exists(databaseFile) || s.Revision > st.load().Revision {
		writeFile(databaseFile, must(json.Marshal(s)), 0o600)
	}
}

func (st *store) at(address string) credentials {
	return st.peer.at("https://" + net.JoinHostPort(address, "2380"))
}

// read returns the newest state, and the members that answered.
func (st *store) read() (state, []string, error) {
	known := st.load()
	answered := make([]bool, len(known.Members))
	var asking sync.WaitGroup
	for index, other := range known.Members {
		asking.Add(1)
		go func() {
			defer asking.Done()
			var theirs state
			if other.Address == st.address || st.at(other.Address).request("GET", "/state", nil, &theirs) == nil {
				answered[index] = true
				st.save(theirs)
			}
		}()
	}
	asking.Wait()

	newest := st.load()
	if !slices.EqualFunc(newest.Members, known.Members, func(a, b member) bool { return a.Address == b.Address }) {
		return st.read()
	}
	var alive []string
	for index, other := range newest.Members {
		if answered[index] {
			alive = append(alive, other.Address)
		}
	}
	if newest.memberAt(st.address) < 0 || len(alive) <= len(newest.Members)/2 {
		return newest, alive, errNoQuorum
	}
	return newest, alive, nil
}

func (st *store) do(op operation) (after state, err error) {
	current, alive, err := st.read()
	if err != nil || op.Verb == "read" {
		return current, err
	}
	if alive[0] == st.address {
		return st.lead(op)
	}
	err = st.at(alive[0]).request("POST", "/lead", op, &after)
	return after, err
}

func (st *store) lead(op operation) (state, error) {
	st.leading.Lock()
	defer st.leading.Unlock()
	current, alive, err := st.read()
	if err == nil {
		err = current.apply(op, alive)
	}
	if err != nil {
		return current, err
	}
	current.Revision++
	for _, address := range alive {
		_ = st.at(address).request("PUT", "/state", current, new(string))
	}
	return current, nil
}

func (st *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var result state
	var err error
	switch r.Method {
	case "GET":
		result = st.load()
	case "PUT":
		if err = json.NewDecoder(r.Body).Decode(&result); err == nil {
			st.save(result)
		}
	default:
		var op operation
		if err = json.NewDecoder(r.Body).Decode(&op); err == nil {
			result, err = st.lead(op)
		}
	}
	if err != nil {
		replyError(w, err)
		return
	}
	reply(w, 200, result)
}
