# Every setting is in /usr/share/doc/sluice/docs/settings.md.
# After a change: systemctl restart sluice

data-dir: /var/lib/sluice

# Only this machine can connect. ":5672" would be every interface.
amqp-listen: 127.0.0.1:5672
http-listen: 127.0.0.1:15672

# Set these before the first start to have an administrator in place of guest.
#admin-user: admin
#admin-password-file: /etc/sluice/admin-password

# The group sluice must be able to read these files, like the one above.
#amqps-listen: ":5671"
#https-listen: ":15671"
#tls-cert: /etc/sluice/cert.pem
#tls-key: /etc/sluice/key.pem

#memory-limit: 2 GiB
#disk-free-limit: 2 GiB
