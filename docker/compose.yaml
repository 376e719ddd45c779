name: pcbm

services:
  pcbm:
    image: pcbm:local
    pull_policy: build # never fetch a stranger's image of this name
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        TORCH: ${TORCH:-cpu}
    environment:
      EMBEDSTORE_TOKEN: ${EMBEDSTORE_TOKEN:?set it to a long random secret}
      # The names by which clients reach the server, apart from addresses and localhost. Separate them with spaces.
      EMBEDSTORE_ALLOW_HOST: pcbm ${EMBEDSTORE_ALLOW_HOST:-}
    ports:
      - "${PCBM_ADDRESS:-127.0.0.1}:${PCBM_PORT:-8000}:8000"
    volumes:
      - store:/store
      - cache:/cache
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  store:
  cache:
