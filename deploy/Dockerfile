# A worker. From the repository's root: docker build -f deploy/Dockerfile -t nightlab-worker .
# Tasks without an image use the programs in BASE, which needs bash, git and CA certificates.
ARG BUILDER=golang:1.26
ARG BASE=buildpack-deps:bookworm-scm

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -ldflags '-s -w' -o /nightlab ./cmd/nightlab

FROM ${BASE}
COPY --from=build /nightlab /usr/local/bin/nightlab
RUN mkdir -p /var/lib/nightlab && chown 10001:10001 /var/lib/nightlab
USER 10001:10001
ENV HOME=/var/lib/nightlab
# A volume, since the sandbox cannot mount overlays on top of the container's own overlay.
VOLUME /var/lib/nightlab
EXPOSE 9464
ENTRYPOINT ["nightlab", "worker", "--dir", "/var/lib/nightlab/lab", "--listen", ":9464"]
