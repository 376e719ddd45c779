# Add to compose.yaml for NVIDIA GPUs: docker compose -f docker/compose.yaml -f docker/compose.cuda.yaml up
services:
  pcbm:
    build:
      args:
        TORCH: ${TORCH:-cu130}
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
