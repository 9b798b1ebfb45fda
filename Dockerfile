FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/sluice ./cmd/sluice \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/sluice /usr/bin/sluice
COPY --from=build --chown=65532:65532 /out/data /var/lib/sluice
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# guest can log in only from inside the container, so set SLUICE_ADMIN_USER and a password.
ENV SLUICE_DATA_DIR=/var/lib/sluice SLUICE_AMQP_LISTEN=:5672 SLUICE_HTTP_LISTEN=:15672
VOLUME /var/lib/sluice
EXPOSE 5672 15672
ENTRYPOINT ["/usr/bin/sluice"]
CMD ["serve"]
