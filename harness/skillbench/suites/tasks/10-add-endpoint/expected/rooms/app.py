import re

from .validation import booking_fields
from .web import ApiError, Request, Response


class App:
    def __init__(self, store):
        self.store = store
        self.routes = {
            r"/rooms": {"GET": self.list_rooms},
            r"/bookings": {"GET": self.list_bookings, "POST": self.create_booking},
            r"/bookings/(\d+)": {"GET": self.get_booking, "DELETE": self.cancel_booking},
        }

    def __call__(self, environ, start_response):
        try:
            response = self.dispatch(Request(environ))
        except ApiError as error:
            response = error.response
        return response.send(start_response)

    def dispatch(self, request):
        for pattern, handlers in self.routes.items():
            if match := re.fullmatch(pattern, request.path):
                if request.method not in handlers:
                    raise ApiError(405, "method_not_allowed")
                return handlers[request.method](request, *match.groups())
        raise ApiError(404, "not_found")

    def list_rooms(self, request):
        return Response(200, {"rooms": [{"id": room, "seats": seats} for room, seats in self.store.seats.items()]})

    def list_bookings(self, request):
        bookings = sorted(self.store.bookings.values(), key=lambda booking: booking.start)
        return Response(200, {"bookings": [booking.as_json() for booking in bookings]})

    def create_booking(self, request):
        fields = booking_fields(request.json(), self.store.seats)
        if not self.store.is_free(fields["room"], fields["start"], fields["end"]):
            raise ApiError(409, "conflict")
        booking = self.store.add(**fields)
        return Response(201, booking.as_json(), {"Location": f"/bookings/{booking.id}"})

    def get_booking(self, request, booking_id):
        return Response(200, self._find(booking_id).as_json())

    def cancel_booking(self, request, booking_id):
        del self.store.bookings[self._find(booking_id).id]
        return Response(204)

    def _find(self, booking_id):
        if int(booking_id) not in self.store.bookings:
            raise ApiError(404, "not_found")
        return self.store.bookings[int(booking_id)]
