package auth_test

import (
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/auth"
)

func TestPatternsMatchAsPCREDoes(t *testing.T) {
	for _, tc := range []struct{ pattern, match, miss string }{
		{`orders`, "eu.orders.new", "order"},
		{`^a|b$`, "cb", "ba"},
		{`^(?!amq\.).*`, "amqp", "amq.topic"},
		{`(?<!\.dead)$`, "jobs", "jobs.dead"},
		{`^(\w+)\.\1$`, "a.a", "a.b"},
		{`^a++b`, "aab", "aa"},
		{`^(?=[[:alpha:]])[a-z]+-[0-9]$`, "ab-1", "1b-1"},
		{`^\Q\h\E(?!x)`, `\h`, `\hx`},
		{`^\\h`, `\h`, "h"},
		{`^(?=a)(a+)+$`, "aaa", strings.Repeat("a", 200) + "b"},
	} {
		p, err := auth.CompilePattern(tc.pattern)
		if err != nil || !p.Matches(tc.match) || p.Matches(tc.miss) {
			t.Errorf("%s: %v, matches %q: %t, %q: %t", tc.pattern, err, tc.match, p.Matches(tc.match), tc.miss, p.Matches(tc.miss))
		}
	}
}

func TestPatternsThatWouldMeanSomethingElseAreRefused(t *testing.T) {
	for _, pattern := range []string{`*`, `(`, `a\hb`, `a\Kb`, `\v`, `(?|a|b)`, `(a)(?1)`, `(?R)`, `(*ANY)a`, `(?!x)[a-z-[aeiou]]`} {
		if _, err := auth.CompilePattern(pattern); err == nil || !strings.Contains(err.Error(), pattern) {
			t.Errorf("%s: %v", pattern, err)
		}
	}
}

func TestAccountFollowsItsProfile(t *testing.T) {
	permission, err := auth.NewPermission("", "^out", ".*")
	if err != nil {
		t.Fatal(err)
	}
	topics, err := auth.NewTopicPermission("a.b", "shop", `^{vhost}\.{username}$`, "")
	if err != nil {
		t.Fatal(err)
	}
	a := auth.NewAccount("a.b", auth.Profile{
		Tags: []string{auth.Monitoring}, Limits: map[string]int64{auth.MaxChannels: 0},
		Permissions: map[string]auth.Permission{"shop": permission},
		Topics:      map[auth.TopicExchange]auth.Permission{{VHost: "shop", Exchange: "events"}: topics},
	})
	connections, channels := a.Limits()
	for claim, holds := range map[string]bool{
		"enters its vhost only":    a.MayEnter("shop") && !a.MayEnter("/") && !a.May("/", auth.Read, "q"),
		"an empty pattern denies":  !a.May("shop", auth.Configure, "q") && !a.MayUseTopic("shop", auth.Read, "events", []byte("#")),
		"each right has a pattern": a.May("shop", auth.Write, "outbox") && !a.May("shop", auth.Write, "q") && a.May("shop", auth.Read, "q"),
		"names are expanded":       a.MayUseTopic("shop", auth.Write, "events", []byte("shop.a.b")),
		"and taken literally":      !a.MayUseTopic("shop", auth.Write, "events", []byte("shop.axb")),
		"other exchanges are open": a.MayUseTopic("shop", auth.Write, "logs", nil) && !a.LimitsTopics("shop", "logs") && a.LimitsTopics("shop", "events"),
		"zero is a limit":          connections == auth.NoLimit && channels == 0,
		"tags imply nothing":       a.HasTag(auth.Monitoring) && !a.HasTag(auth.Management),
	} {
		if !holds {
			t.Error("not so:", claim)
		}
	}
	if a.Delete(); !a.Deleted() || a.MayEnter("shop") || a.May("shop", auth.Read, "q") || a.HasTag(auth.Monitoring) {
		t.Error("a deleted user keeps a right")
	}
}
