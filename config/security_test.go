package config_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/config"
)

func TestTLSSettings(t *testing.T) {
	want := config.Default()
	want.AMQPListen, want.AMQPSListen = config.Off, ":5671"
	want.TLSCert, want.TLSClientCA, want.TLSMinVersion, want.AMQPSRequireClientCert = "c.pem", "ca.pem", config.TLS13, true
	requireLoads(t, want, "--amqp-listen=OFF", "--amqps-listen=:5671", "--tls-cert=c.pem", "--tls-client-ca=ca.pem",
		"--tls-min-version=1.3", "--amqps-require-client-cert")
	for _, on := range []string{"true", "yes", "On", "1"} {
		requireLoads(t, want, "--config", writeFile(t, "s.yaml", "amqp-listen: off\namqps-listen: :5671\ntls-cert: c.pem\n"+
			"tls-client-ca: ca.pem\ntls-min-version: 1.3\namqps-require-client-cert: "+on))
	}
}

func TestSettingsThatNeedEachOther(t *testing.T) {
	for args, want := range map[string]string{
		"--amqp-listen=off":     "both off",
		"--https-listen=:15671": "need tls-cert",
		"--tls-cert=c.pem":      "no effect",
		"--amqps-listen=:5671 --tls-cert=c --amqps-require-client-cert":                   "tls-client-ca",
		"--amqps-listen=:5671 --tls-cert=c --tls-client-ca=a --https-require-client-cert": "needs https-listen",
		"--admin-user=ops":   "needs admin-password",
		"--admin-password=x": "need admin-user",
		"--admin-user=ops --admin-password=x --admin-password-file=f": "not both",
	} {
		_, err := load(t, strings.Fields(args)...)
		requireError(t, err, want)
	}
}

func TestPasswordIsNeverShown(t *testing.T) {
	const secret = "271828"
	for _, file := range [][2]string{
		{"s.yaml", "admin-password: " + secret},
		{"s.yaml", "admin-password: *" + secret},
		{"s.yaml", `admin-password: "` + secret + `\t"`},
		{"s.yaml", "admin-password=" + secret},
		{"s.toml", "admin-password = " + strings.Repeat(secret, 9)},
		{"s.json", `{"admin-password": ` + secret + `}`},
	} {
		if _, err := load(t, "--admin-user=ops", "--config", writeFile(t, file[0], file[1])); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gives %v", file[1], err)
		}
	}

	t.Setenv("SLUICE_ADMIN_PASSWORD", secret)
	c, err := load(t, "--admin-user=ops")
	if err != nil || c.AdminPassword != secret {
		t.Fatalf("the password was not taken: %v", err)
	}
	encoded, err := json.Marshal(c)
	if shown := fmt.Sprintf("%v %+v %#v %s %v %s", c, c, c, encoded, err, newFlags().FlagUsages()); strings.Contains(shown, secret) {
		t.Errorf("the password is in %s", shown)
	}
}

func TestPasswordFile(t *testing.T) {
	c := config.Default()
	for _, content := range []string{" pä ss ", " pä ss \n", "\ufeff pä ss \r\n"} {
		c.AdminPasswordFile = writeFile(t, "password", content)
		if got, err := c.ReadAdminPassword(); err != nil || got != " pä ss " {
			t.Errorf("%q gives %q, %v", content, string(got), err)
		}
	}
	for _, content := range []string{"", "\n", "ops\nsecret\n"} {
		c.AdminPasswordFile = writeFile(t, "password", content)
		_, err := c.ReadAdminPassword()
		requireError(t, err, "admin-password-file", "one line")
	}
}
