package broker

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/httpapi"
)

const (
	httpHeaderBytes    = 16 << 10
	httpRequestTimeout = 10 * time.Second
	httpIdleTimeout    = 30 * time.Second
)

func (b *Broker) serveHTTP(config.Config) error {
	server := &http.Server{
		Handler:        httpapi.Handler(b.store),
		MaxHeaderBytes: httpHeaderBytes,
		ReadTimeout:    httpRequestTimeout,
		WriteTimeout:   httpRequestTimeout,
		IdleTimeout:    httpIdleTimeout,
		ErrorLog:       zap.NewStdLog(b.logger),
	}
	var serving sync.WaitGroup
	for _, listener := range b.listenersFor(protocolHTTP, protocolHTTPS) {
		serving.Go(func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				b.logger.Error("the HTTP listener has stopped", zap.Error(err))
			}
		})
	}
	b.stops = append(b.stops, func() error {
		defer serving.Wait()
		return server.Close()
	})
	return nil
}
