// Package migrate tests `sluice migrate`. The source is a second Sluice, unless
// RABBITMQ_API_URL names a RabbitMQ, as in http://guest:guest@127.0.0.1:15672. Each
// test adds and deletes a vhost there.
package migrate
