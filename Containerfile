FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
ARG TARGETARCH
ARG VERSION=dev
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY ior ior
COPY pkg pkg
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /ior ./cmd/ior

# In a Pod, the API server's CA comes with the service account, so nothing else is needed.
FROM scratch
COPY --from=build /ior /ior
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/ior"]
CMD ["run"]
