# `make image` builds the same image with no container engine. Keep the last stage in step with hack/image.

# BUILDER is any image that has Go 1.26 or later.
ARG BUILDER=docker.io/library/golang:1.26
FROM --platform=$BUILDPLATFORM $BUILDER AS build
# Some builders, such as Red Hat's go-toolset, default to a user that cannot write to /.
USER 0
ARG TARGETARCH
ARG VERSION=dev
WORKDIR /src
COPY go.mod go.sum ./
# The release has its own, current dependencies. The root go.mod has istiod's.
COPY release release
RUN go -C release mod download
COPY cmd cmd
COPY internal internal
COPY ior ior
COPY pkg pkg
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go -C release build -trimpath -ldflags "-s -w -X main.version=$VERSION" \
    -o /ior github.com/maistra/ior-labelsync/cmd/ior

# In a Pod, the API server's CA comes with the service account, so nothing else is needed.
FROM scratch
COPY --from=build /ior /ior
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/ior"]
CMD ["run"]
